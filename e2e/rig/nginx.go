//go:build unix

package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const nginxConfig = `daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include site.conf;
}
`

// StartNginx runs deploy/nginx.conf with nothing changed but its three addresses.
func StartNginx(tb testing.TB, listen, byline, forum string) {
	tb.Helper()
	site, err := os.ReadFile(filepath.Join(Root(tb), "deploy", "nginx.conf"))
	must(tb, err)
	dir := folder(tb)
	addresses := strings.NewReplacer("listen 80;", "listen "+listen+";", "127.0.0.1:8080", byline, "127.0.0.1:3000", forum)
	write(tb, filepath.Join(dir, "site.conf"), addresses.Replace(string(site)))
	write(tb, filepath.Join(dir, "nginx.conf"), nginxConfig)
	binary := program(tb, "nginx", "on Debian, apt-get install nginx")
	start(tb, exec.Command(binary, "-p", dir, "-c", filepath.Join(dir, "nginx.conf"), "-e", "stderr"), "tcp", listen)
}
