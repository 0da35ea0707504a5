# Mastodon. Direct and followers-only statuses are private.
markup: plain
refusal: {status: 422, json: '{"error":"{message}"}'}

sessions:
  ask: /api/v1/accounts/verify_credentials
  name: "{json.username}"
  role: "{json.role.name}"

# A server that is closed to strangers answers 401 or 422, so its edits are still checked.
anonymous:
  public: {status: 200, json: id}
  private: {status: 404, json: error}

routes:
  - &status
    name: status
    methods: POST
    path: /api/v1/statuses
    text: status
    visibility:
      - {if: {visibility: direct|private}, is: private}
      - {if: {visibility: public|unlisted}, is: public}
      # Without the field, the member's own default counts. A scheduled status has another kind of id.
      - {ask: "/api/v1/statuses/{json.id}", unless: scheduled_at}
    accepted: {status: 200}
    post: "{json.uri}"
    link: "{json.url}"
    author: "{json.account.username} || {session.name}"

  # An edit cannot change who may read a status, so its visibility field is ignored.
  - <<: *status
    name: edit
    methods: [PUT, PATCH]
    path: /api/v1/statuses/:id
    visibility: {ask: "/api/v1/statuses/{path.id}"}
