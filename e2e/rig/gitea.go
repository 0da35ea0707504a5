//go:build unix

package rig

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// MemberName is Gitea's ordinary user. The password is [Password].
const MemberName = "member"

const giteaConfig = `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = %[1]s

[server]
HTTP_ADDR = %[2]s
HTTP_PORT = %[3]s
ROOT_URL = %[4]s
DISABLE_SSH = true
OFFLINE_MODE = true

[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL

[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1

[indexer]
ISSUE_INDEXER_TYPE = db

[actions]
ENABLED = false

[cron.update_checker]
ENABLED = false
`

// StartGitea starts a new Gitea with the users [AdminName] and [MemberName], and returns the origin
// of its own server. siteURL is the origin at which browsers will reach it.
func StartGitea(tb testing.TB, siteURL string) (url string) {
	tb.Helper()
	binary := program(tb, "gitea", "micromamba create -p DIR -c conda-forge gitea, or see https://docs.gitea.com")
	dir, address := folder(tb), Address(tb)
	host, port, _ := net.SplitHostPort(address)
	config := filepath.Join(dir, "app.ini")
	write(tb, config, fmt.Sprintf(giteaConfig, dir, host, port, siteURL))
	gitea := func(args ...string) *exec.Cmd {
		command := exec.Command(binary, append([]string{"--config", config, "--work-path", dir}, args...)...)
		command.Dir, command.Env = dir, append(os.Environ(), "HOME="+dir)
		return command
	}
	run(tb, gitea("migrate"))
	for _, name := range []string{AdminName, MemberName} {
		run(tb, gitea("admin", "user", "create", "--username", name, "--password", Password, "--email", name+"@example.com",
			"--must-change-password=false", fmt.Sprintf("--admin=%t", name == AdminName)))
	}
	start(tb, gitea("web"), "tcp", address)
	return "http://" + address
}
