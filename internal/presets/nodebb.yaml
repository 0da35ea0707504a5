# NodeBB 3 and later. Chats have routes of their own, which are not guarded.
markup: markdown

sessions:
  ask: /api/self
  name: "{json.username}"

# A stranger cannot tell a hidden category from a forum that is closed to guests. On such a forum,
# set check_private.
anonymous:
  public: {status: 200, json: '[response.tid,response.pid].0'}
  private: {status: [403, 404], json: status.code}

routes:
  - &topic
    name: topic
    methods: POST
    path: /api/v3/topics
    text: content
    title: title
    refusal: {status: 400, json: '{"status":{"code":"bad-request","message":"{message}"},"response":{}}'}
    # A category that strangers can see may still hide its topics.
    visibility: {ask: "/api/v3/topics/{json.response.tid}"}
    accepted: {status: [200, 202]}
    post: post-{json.response.mainPid} || post-{json.response.pid}
    link: /post/{json.response.mainPid} || /post/{json.response.pid} || /post-queue
    author: "{json.response.user.username} || {session.name}"

  - <<: *topic
    name: reply
    path: /api/v3/topics/:tid
    title: []
    visibility: {ask: "/api/v3/topics/{path.tid}", title: "{json.response.title}"}

  - <<: *topic
    name: edit
    methods: PUT
    path: /api/v3/posts/:pid
    visibility: {ask: "/api/v3/posts/{path.pid}"}
    post: post-{path.pid}
    link: /post/{path.pid}

  # The form for browsers without JavaScript.
  - name: compose
    methods: POST
    path: /compose
    text: content
    title: title
    visibility:
      - ask: /api/v3/topics/{match.topic}
      - {ask: "/api/v3/topics/{field.tid}", title: "{json.response.title}"}
    accepted: {status: 302, location: '/post/(?P<id>\d+)|/topic/(?P<topic>\d+)|post-queued'}
    post: post-{match.id}
    author: "{session.name}"
