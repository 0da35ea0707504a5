# Flarum. Its page shows the detail of a 422 only, after undoing percent escapes.
markup: markdown
refusal:
  status: 422
  json: '{"errors":[{"status":"422","code":"validation_error","detail":"{message%}"}]}'

# A member's name is their numeric id, so that is what trusted_names takes.
sessions:
  ask: /api
  name: "{json.data.relationships.actor.data.id}"

# A stranger cannot tell a private discussion from a forum that is closed to guests. On such a
# forum, set check_private.
anonymous:
  public: {status: 200, json: data.id}
  private: {status: 404, body: '"code":"not_found"'}

routes:
  - name: discussion
    methods: POST
    path: /api/discussions
    text: data.attributes.content
    title: data.attributes.title
    visibility: {ask: "/api/discussions/{json.data.id}"}
    accepted: {status: 201}
    post: post-{json.data.relationships.posts.data.0.id} || discussion-{json.data.id}
    link: /d/{json.data.id}
    author: '{json.included.#(type=="users").attributes.username}'

  - &reply
    name: reply
    methods: POST
    path: /api/posts
    text: data.attributes.content
    visibility: {ask: "/api/discussions/{field.data.relationships.discussion.data.id}", title: "{json.data.attributes.title}"}
    accepted: {status: [200, 201]}
    post: post-{json.data.id}
    link: /d/{json.data.relationships.discussion.data.id}/{json.data.attributes.number}
    author: '{json.included.#(type=="users").attributes.username}'

  - <<: *reply
    name: edit
    methods: PATCH
    path: /api/posts/:id
    visibility: {ask: "/api/posts/{path.id}"}
