# Lemmy, API v3 and v4. Private messages have routes of their own, which are not guarded.
markup: markdown
refusal: {status: 400, json: '{"error":"{message}","message":"{message}"}'}

sessions:
  - ask: /api/v3/site
    name: "{json.my_user.local_user_view.person.name}"
  - ask: /api/v4/account
    name: "{json.local_user_view.person.name}"

# Lemmy's errors do not tell a hidden community from other faults, so no answer counts as private:
# posts that a stranger cannot read are checked, but not stored.
anonymous:
  public: {status: 200, body: '"(post|comment)_view"'}

routes:
  - &post
    name: post
    methods: POST
    path: /api/:version/post
    text: body
    title: name
    # A community that strangers can see may still hide its posts.
    visibility: {ask: "/api/{path.version}/post?id={json.post_view.post.id}"}
    accepted: {status: 200, json: post_view.post.id}
    post: post-{json.post_view.post.id}
    link: /post/{json.post_view.post.id}
    author: "{json.post_view.creator.name} || {session.name}"

  - <<: *post
    name: edit-post
    methods: PUT
    visibility: {ask: "/api/{path.version}/post?id={field.post_id}"}

  - &comment
    name: comment
    methods: POST
    path: /api/:version/comment
    text: content
    visibility: {ask: "/api/{path.version}/post?id={field.post_id}", title: "{json.post_view.post.name}"}
    accepted: {status: 200, json: comment_view.comment.id}
    post: comment-{json.comment_view.comment.id}
    link: /comment/{json.comment_view.comment.id}
    author: "{json.comment_view.creator.name} || {session.name}"

  - <<: *comment
    name: edit-comment
    methods: PUT
    visibility: {ask: "/api/{path.version}/comment?id={field.comment_id}", title: "{json.comment_view.post.name}"}
