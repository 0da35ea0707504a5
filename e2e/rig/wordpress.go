//go:build unix

package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"testing"
)

// The administrator of each forum.
const (
	AdminName = "moderator"
	Password  = "correct-horse-battery-staple"
)

const installWordPress = "on Debian, apt-get install wordpress wordpress-theme-twentytwentythree mariadb-server php-cli php-mysql"

// WordPress is a new site on MariaDB. Its article /?p=1 takes comments from anyone, and shows them at once.
type WordPress struct {
	// URL is the origin of the site's own server.
	URL string

	tb  testing.TB
	dir string
}

const wordPressConfig = `<?php
define('DB_NAME', 'wordpress');
define('DB_USER', 'root');
define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:%s');
define('DB_CHARSET', 'utf8mb4');
define('WP_HOME', '%s');
define('WP_SITEURL', WP_HOME);
define('WP_ENVIRONMENT_TYPE', 'local');
define('WP_HTTP_BLOCK_EXTERNAL', true);
define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
`

// A test comments faster than a person does, and the site must send no mail and no requests.
const wordPressPlugin = `<?php
add_filter('wp_is_comment_flood', '__return_false', 99);
add_filter('pre_wp_mail', '__return_true');
add_filter('pre_http_request', fn(): WP_Error => new WP_Error('offline', 'This site makes no requests.'));
`

// StartWordPress installs and starts a copy of $WORDPRESS_DIR, or else of Debian's WordPress.
// siteURL is the origin at which browsers will reach it.
func StartWordPress(tb testing.TB, siteURL string) *WordPress {
	tb.Helper()
	php, source := program(tb, "php", installWordPress), cmp.Or(os.Getenv("WORDPRESS_DIR"), "/usr/share/wordpress")
	if _, err := os.Stat(source); err != nil {
		tb.Fatalf("this test needs WordPress: %s, or set WORDPRESS_DIR: %v", installWordPress, err)
	}
	dir, address := folder(tb), Address(tb)
	socket := startMariaDB(tb, dir)
	w := &WordPress{URL: "http://" + address, tb: tb, dir: filepath.Join(dir, "site")}
	must(tb, os.MkdirAll(filepath.Join(w.dir, "wp-content"), 0o755))
	// Debian links bundled libraries in from elsewhere, so the copy follows links.
	run(tb, exec.Command("sh", "-c", `cp -RL "$1"/*.php "$1"/wp-admin "$1"/wp-includes "$2" && cp -RL "$1"/wp-content/themes "$2"/wp-content`,
		"sh", source, w.dir))
	write(tb, filepath.Join(w.dir, "wp-config.php"), fmt.Sprintf(wordPressConfig, socket, siteURL))
	w.MustUse("rig.php", wordPressPlugin)
	w.php(`define('WP_INSTALLING', true);`, fmt.Sprintf(`
		require ABSPATH . 'wp-admin/includes/upgrade.php';
		wp_install('Test site', %q, 'moderator@example.com', true, '', %q);
		update_option('comment_previously_approved', 0);
		update_option('show_avatars', 0);`, AdminName, Password))

	server := exec.Command(php, "-d", "upload_max_filesize=64M", "-d", "post_max_size=64M", "-S", address, "-t", w.dir)
	server.Env = append(os.Environ(), "PHP_CLI_SERVER_WORKERS=4")
	start(tb, server, "tcp", address)
	return w
}

func startMariaDB(tb testing.TB, dir string) (socket string) {
	tb.Helper()
	self, err := user.Current()
	must(tb, err)
	socket = filepath.Join(dir, "db.sock")
	options := []string{"--no-defaults", "--datadir=" + filepath.Join(dir, "db"), "--user=" + self.Username, "--innodb-log-file-size=8M"}
	run(tb, exec.Command(program(tb, "mariadb-install-db", installWordPress),
		append(options, "--auth-root-authentication-method=normal", "--skip-test-db")...))
	setup := filepath.Join(dir, "setup.sql")
	write(tb, setup, "CREATE DATABASE wordpress;\n")
	start(tb, exec.Command(program(tb, "mariadbd", installWordPress),
		append(options, "--skip-networking", "--socket="+socket, "--init-file="+setup, "--innodb-flush-log-at-trx-commit=0")...),
		"unix", socket)
	return socket
}

// MustUse installs a must-use plugin under this file name.
func (w *WordPress) MustUse(name, code string) {
	w.tb.Helper()
	write(w.tb, filepath.Join(w.dir, "wp-content", "mu-plugins", name), code)
}

// PHP runs statements with WordPress loaded, and returns what they print.
func (w *WordPress) PHP(code string) string {
	w.tb.Helper()
	return w.php("", code)
}

func (w *WordPress) php(before, code string) string {
	w.tb.Helper()
	command := exec.Command("php", "-r", before+"require 'wp-load.php';"+code)
	command.Dir = w.dir
	return run(w.tb, command)
}
