package testenv

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Nginx starts nginx on loopback for the length of the test, or skips it if nginx is not installed. The
// server answers as directives say. It returns the address, and the path of the access log.
func Nginx(t T, directives string) (address, accessLog string) {
	t.Helper()
	dir := t.TempDir()
	address, accessLog = fmt.Sprintf("127.0.0.1:%d", FreePorts(t, 1)[0]), filepath.Join(dir, "access.log")
	config := "daemon off; master_process off; pid nginx.pid; events {} http {\n"
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		config += kind + "_temp_path temp;\n"
	}
	config += fmt.Sprintf("server { listen %s; access_log %s combined; %s } }\n", address, accessLog, directives)
	startDaemon(t, dir, config, "tcp", address, "nginx", "-e", "stderr", "-p", dir, "-c", filepath.Join(dir, "config"))
	return address, accessLog
}

// Rsyslog starts rsyslog for the length of the test, or skips it if rsyslogd is not installed. It listens
// only on the datagram socket that it returns. For each template, it writes a file of that name in dir.
func Rsyslog(t T, templates ...string) (socket, dir string) {
	t.Helper()
	dir = t.TempDir()
	socket = filepath.Join(dir, "log")
	config := fmt.Sprintf(`global(workDirectory=%q) module(load="imuxsock" SysSock.Use="off")
		input(type="imuxsock" Socket=%q UseSpecialParser="off" ParseHostname="on" IgnoreTimestamp="off" UseSysTimeStamp="off")
		if $inputname != "imuxsock" then stop
	`, dir, socket)
	for _, template := range templates {
		config += fmt.Sprintf("action(type=\"omfile\" file=%q template=%q)\n", filepath.Join(dir, template), template)
	}
	startDaemon(t, dir, config, "unixgram", socket, "rsyslogd", "-n", "-i", "NONE", "-f", filepath.Join(dir, "config"))
	return socket, dir
}

// startDaemon writes config to a file of that name in dir, and blocks until the program listens at an address.
func startDaemon(t T, dir, config, network, address, program string, args ...string) {
	t.Helper()
	cmd := exec.Command(Program(t, program), args...)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = dir, &complaints
	dieWithParent(cmd)
	if err := os.WriteFile(filepath.Join(dir, "config"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	stop := func() {
		_ = cmd.Process.Kill() // it may have ended
		_ = cmd.Wait()
	}
	t.Cleanup(stop)
	listens := eventually(func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	if !listens {
		stop()
		t.Fatalf("%s did not start:\n%s", program, &complaints)
	}
}

// AwaitLines blocks until another program has written so many lines to a file, and returns them.
func AwaitLines(t T, path string, count int) []string {
	t.Helper()
	var text []byte
	written := eventually(func() bool {
		text, _ = os.ReadFile(path) // it may not exist yet
		return strings.Count(string(text), "\n") >= count
	})
	if !written {
		t.Fatalf("%s does not have %d lines:\n%s", path, count, text)
	}
	return strings.Split(string(text), "\n")[:count]
}

// eventually polls for up to a minute, since these programs announce nothing.
func eventually(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if done() {
			return true
		}
	}
	return false
}
