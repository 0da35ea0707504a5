# Gitea: issues, their comments, and the text of pull requests. Private repositories are skipped.
markup: markdown
refusal: {status: 400, json: '{"errorMessage":"{message}","renderFormat":"text"}'}

sessions:
  - ask: /user/settings/appearance
    body: '(?s)<div class="menu user-menu">\s*<div class="(ui )?header">[^<]*<strong>(?P<name>[^<]+)</strong>'
    name: "{match.name}"
  - ask: /api/v1/user
    name: "{json.login}"

# An instance that requires a login redirects or answers 403, so its posts are still checked.
anonymous:
  public:
    - {status: 200}
    - {status: 303, location: '^/[^?]*/(issues|pulls|wiki|releases|projects|packages|actions)$'}
  private: {status: 404}

routes:
  - &issue
    name: issue
    methods: POST
    path: /:owner/:repo/issues/new
    text: content
    title: title
    visibility: {ask: "/{path.owner}/{path.repo}"}
    accepted: {status: 200, body: '"redirect":"[^"]*/(issues|pulls)/(?P<index>\d+)(#issuecomment-(?P<id>\d+))?"'}
    post: comment-{match.id} || {path.owner}/{path.repo}#{match.index}
    link: "{json.redirect}"
    author: "{session.name}"

  - <<: *issue
    name: pull
    path: /:owner/:repo/compare/*

  - <<: *issue
    name: comment
    path: /:owner/:repo/issues|pulls/:index/comments
    title: []

  - &edit
    <<: *issue
    name: edit-issue
    path: /:owner/:repo/issues|pulls/:index/content
    title: []
    accepted: {status: 200, json: content}
    post: "{path.owner}/{path.repo}#{path.index}"
    link: /{path.owner}/{path.repo}/issues/{path.index}

  - <<: *edit
    name: edit-comment
    path: /:owner/:repo/comments/:id
    post: comment-{path.id}
    page: /api/v1/repos/{path.owner}/{path.repo}/issues/comments/{path.id}
    link: "{page.html_url} || /{path.owner}/{path.repo}/issues"

  - &api
    name: api-issue
    methods: POST
    path: /api/v1/repos/:owner/:repo/issues|pulls
    text: body
    title: title
    refusal: {status: 422, json: '{"message":"{message}"}'}
    visibility: {ask: "/api/v1/repos/{path.owner}/{path.repo}"}
    accepted: {status: [200, 201]}
    post: "{path.owner}/{path.repo}#{json.number} || comment-{json.id}"
    link: "{json.html_url}"
    author: "{json.user.login} || {session.name}"

  - <<: *api
    name: api-edit-issue
    methods: PATCH
    path: /api/v1/repos/:owner/:repo/issues|pulls/:index

  - <<: *api
    name: api-comment
    path: /api/v1/repos/:owner/:repo/issues/:index/comments
    title: []

  - <<: *api
    name: api-edit-comment
    methods: PATCH
    path: /api/v1/repos/:owner/:repo/issues/comments/:id
    title: []

  - <<: *api
    name: api-edit-comment-by-issue
    methods: PATCH
    path: /api/v1/repos/:owner/:repo/issues/:index/comments/:id
    title: []
