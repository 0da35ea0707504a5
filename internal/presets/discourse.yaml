# Discourse. A member's role is their trust level, 0 to 4.
markup: discourse
refusal: {status: 422, json: '{"errors":["{message}"]}'}

sessions:
  ask: /session/current.json
  name: "{json.current_user.username}"
  role: "{json.current_user.trust_level}"

# A site that requires a login answers 403 not_logged_in, so its posts are still checked.
anonymous:
  public: {status: 200, json: "[id,category.id].0"}
  private:
    - {status: 404}
    - {status: 403, body: '"error_type":"invalid_access"'}

routes:
  - name: create
    methods: POST
    path: /posts
    text: raw
    title: title
    visibility:
      - ask: /posts/{json.post.id}.json || /posts/{json.id}.json
      # A reply ignores archetype. A whisper from anyone but staff is rejected.
      - {if: {archetype: private_message}, unless: topic_id, is: private}
      - {if: {whisper: "true"}, is: private}
      - {ask: "/t/{field.topic_id}.json", title: "{json.title}"}
      - ask: /c/{field.category}/show.json
    accepted: {status: 200}
    post: post-{json.post.id} || post-{json.id}
    link: /p/{json.post.id} || /p/{json.id} || /review
    author: "{json.post.username} || {json.username} || {session.name}"

  - name: edit
    methods: [PUT, PATCH]
    path: /posts/:id
    # Rails wraps the top level of a JSON body in "post".
    text: [post.raw, raw]
    title: title
    visibility: {ask: "/posts/{path.id}.json"}
    accepted: {status: 200, json: post.id}
    post: post-{json.post.id}
    link: /p/{json.post.id}
    author: "{json.post.username} || {session.name}"
