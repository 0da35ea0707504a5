# phpBB 3. Only a request with the "post" button saves a post: previews, drafts and attachments
# have others. Private messages go to ucp.php, which is not guarded.
markup: bbcode

sessions:
  ask: /index.php
  body: '(?s)id="username_logged_in".{0,1000}?class="username(-coloured)?">(?P<name>[^<]+)<'
  name: "{match.name}"

# A stranger gets the same login page for a hidden forum as on a board that is closed to guests, so
# no answer counts as private: posts in hidden forums are checked, but not stored.
anonymous:
  public: {status: 200, body: 'class="topic-title"><a [^>]*>(?P<title>[^<]*)'}

routes:
  - &new
    name: topic
    methods: POST
    path: /posting.php/*
    when: {post: "", mode: post}
    text: message
    title: subject
    # A forum that strangers can see may still hide its topics.
    visibility: {ask: "/viewtopic.php?t={match.topic} || /viewtopic.php?p={match.id}"}
    accepted:
      - {status: 302, location: 'viewtopic\.php\?(.*&)?p=(?P<id>\d+)'}
      - {status: 302, location: 'viewtopic\.php\?(.*&)?t=(?P<topic>\d+)'}
      # A post that waits for approval.
      - {status: 200, body: '<meta http-equiv="refresh" content="10; ?url='}
    post: post-{match.id} || topic-{match.topic}
    link: /viewtopic.php?p={match.id}#p{match.id} || /viewtopic.php?t={match.topic} || /mcp.php?i=queue
    author: "{session.name} || {field.username}"

  - <<: *new
    name: reply
    when: {post: "", mode: reply}
    visibility: {ask: "/viewtopic.php?t={field.t}", title: "{match.title}"}

  - <<: *new
    name: quote-or-edit
    when: {post: "", mode: quote|edit}
    visibility: {ask: "/viewtopic.php?p={field.p}", title: "{match.title}"}
