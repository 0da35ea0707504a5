# WordPress comments. To check articles too, give the routes rest-post and rest-post-by-query a mode.
markup: html

sessions:
  # The toolbar, on a search page that finds nothing. It shows the login name unless that is the
  # display name. The cookie that comes with a comment opens neither /wp-admin nor the REST API.
  - ask: /?s=byline&m=1900
    body: >-
      id=.wp-admin-bar-user-info.>.*?<span\sclass='display-name'>(?P<display>[^<]*)</span>(<span\sclass='username'>(?P<login>[^<]+))?
    name: "{match.login} || {match.display}"
  - ask: /?rest_route=/wp/v2/users/me&context=edit
    name: "{json.username}"

# A site whose REST API is closed to strangers answers with another code, so its posts are still checked.
anonymous:
  public: {status: 200, body: '^\W*\[(\]|\{"id")'}
  private: {status: [401, 403], body: '"code":"rest_cannot_read_post"'}

routes:
  - name: comment
    methods: POST
    path: /wp-comments-post.php/*
    text: comment
    visibility:
      ask: /?rest_route=/wp/v2/comments&post={field.comment_post_ID}&per_page=1&_fields=id
    # Many rejections are 200 pages. A saved comment with a foreign redirect_to leads to /wp-admin/.
    accepted: {status: 302, location: '#comment-(?P<id>\d+)$|/wp-admin/(\?|$)'}
    post: comment-{match.id}
    link: /?p={field.comment_post_ID}#comment-{match.id} || /?p={field.comment_post_ID}
    author: "{session.name} || {field.author}"

  - &rest-comment
    name: rest-comment
    path: /wp-json/wp/v2/comments/*
    text: [content, content.raw]
    refusal: &rest-error
      status: 400
      json: '{"code":"byline_refused","message":"{message}","data":{"status":400}}'
    # An edit ignores "post" unless a moderator makes it, so only the answer names the article.
    visibility:
      ask: /?rest_route=/wp/v2/comments&post={json.post}&per_page=1&_fields=id
    accepted: {status: [200, 201]}
    post: comment-{json.id}
    link: "{json.link}"
    author: "{session.name} || {json.author_name} || {field.author_name}"

  - <<: *rest-comment
    name: rest-comment-by-query
    path: /*
    when: {rest_route: '(?i)^/wp/v2/comments(/\d+)?[/\\\n]*$'}

  - &rest-post
    name: rest-post
    mode: off
    path: /wp-json/wp/v2/posts/*
    text: [content, content.raw]
    title: [title, title.raw]
    refusal: *rest-error
    visibility:
      ask: /?rest_route=/wp/v2/comments&post={json.id}&per_page=1&_fields=id
    accepted: {status: [200, 201]}
    post: post-{json.id}
    link: "{json.link}"
    author: "{session.name}"

  - <<: *rest-post
    name: rest-post-by-query
    path: /*
    when: {rest_route: '(?i)^/wp/v2/posts(/\d+)?[/\\\n]*$'}
