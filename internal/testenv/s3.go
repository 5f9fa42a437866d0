// Package testenv gives tests what they need from the system: outside programs on loopback, and fenced memory.
package testenv

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const (
	accessKey = "test"
	secretKey = "testtest"
	region    = "us-east-1"
)

// T is the part of testing.TB that is needed here, so that the benchmarks can
// start the same servers.
type T interface {
	Helper()
	Context() context.Context
	TempDir() string
	Setenv(key, value string)
	Cleanup(func())
	Skipf(format string, args ...any)
	Fatal(args ...any)
	Fatalf(format string, args ...any)
}

// Program returns the path of an outside program, or skips the test.
func Program(t T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not installed", name)
	}
	return path
}

// FreePorts returns n different loopback ports that were free a moment ago.
func FreePorts(t T, n int) []int {
	t.Helper()
	ports := make([]int, n)
	for i := range ports {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close() //nolint:errcheck // held only so that the next port differs
		ports[i] = l.Addr().(*net.TCPAddr).Port
	}
	return ports
}

// An S3Server is a running SeaweedFS with one empty bucket.
type S3Server struct {
	Endpoint string // http://127.0.0.1:PORT
	Bucket   string // the bucket's name

	client  *http.Client
	dir     string
	command []string
	running *exec.Cmd
}

// S3 starts SeaweedFS for the length of the test, or skips it if weed is not
// installed, and calls UseS3. For its first 20 seconds or so the server may hold
// writes back while its master warms up, so share one between subtests.
func S3(t T) *S3Server {
	t.Helper()
	weed, dir, ports := Program(t, "weed"), t.TempDir(), FreePorts(t, 8)
	args := []string{
		"server", "-dir=" + dir, "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0", "-volume.preStopSeconds=0",
		"-s3", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	for i, service := range []string{"s3", "master", "volume", "filer"} {
		// The server puts these at a fixed path, and being killed it leaves them.
		t.Cleanup(func() { _ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", service, ports[2*i+1])) })
		args = append(args, fmt.Sprintf("-%s.port=%d", service, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", service, ports[2*i+1]))
	}
	s := &S3Server{Endpoint: fmt.Sprintf("http://127.0.0.1:%d", ports[0]), Bucket: "test"}
	UseS3(t, s.Endpoint)

	s.client = &http.Client{Transport: &http.Transport{}}
	s.dir, s.command = dir, append([]string{weed, "-logtostderr=true"}, args...)
	t.Cleanup(func() { s.end(os.Kill) })
	s.Start(t)
	s.keepEmptyFolders(t, fmt.Sprintf("http://127.0.0.1:%d", ports[6]))
	return s
}

// keepEmptyFolders turns off the server's removal of them, which now and then takes an upload or an
// object that has just been made in one.
func (s *S3Server) keepEmptyFolders(t T, filer string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPut, filer+"/buckets/"+s.Bucket+"?tagging", nil)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("Seaweed-X-Amz-Allow-Empty-Folders", "true")
	resp, err := s.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	if resp.StatusCode >= 300 {
		t.Fatalf("tagging the bucket: %s", resp.Status)
	}
}

// Start starts the server again after Stop, with the same address and objects.
func (s *S3Server) Start(t T) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.dir, "weed.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close() //nolint:errcheck // only the server writes it
	cmd := exec.Command(s.command[0], s.command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	s.running = cmd
	if err := s.awaitBucket(t.Context()); err != nil {
		text, _ := os.ReadFile(log.Name())
		t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
	}
}

// Stop blocks until the server has shut down in good order.
func (s *S3Server) Stop() { s.end(os.Interrupt) }

func (s *S3Server) end(signal os.Signal) {
	s.client.CloseIdleConnections()
	if s.running == nil {
		return
	}
	if s.running.Process.Signal(signal) != nil {
		_ = s.running.Process.Kill() // as on Windows, which has no other
	}
	_ = s.running.Wait()
	s.running = nil
}

// awaitBucket polls, as the server announces nothing. Only a stored object
// shows that its volume server is up too.
func (s *S3Server) awaitBucket(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for {
		_, _ = s.request(ctx, http.MethodPut, "", "")
		_, err := s.request(ctx, http.MethodPut, "/ready", "1")
		if err == nil {
			_, err = s.request(ctx, http.MethodDelete, "/ready", "")
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// request goes to the bucket, behind the code under test, and returns the answer's body.
func (s *S3Server) request(ctx context.Context, method, pathAndQuery, body string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.Endpoint+"/"+s.Bucket+pathAndQuery, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	sign(req, body)
	resp, err := s.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close() //nolint:errcheck // only read
	text, err := io.ReadAll(resp.Body)
	if resp.StatusCode >= 300 {
		err = fmt.Errorf("%s %s: %s\n%s", method, req.URL, resp.Status, text)
	}
	return string(text), err
}

// URL is the s3:// name of key in the bucket.
func (s *S3Server) URL(key string) string { return "s3://" + s.Bucket + "/" + key }

// OpenUploads counts the multipart uploads that are neither complete nor aborted.
func (s *S3Server) OpenUploads(t T) int {
	t.Helper()
	listing, err := s.request(t.Context(), http.MethodGet, "?uploads=", "")
	if err != nil {
		t.Fatal(err)
	}
	return strings.Count(listing, "<UploadId>")
}

// UseS3 points the AWS SDK, in this process and its children, at endpoint with
// the test keys, and away from the user's own configuration and any metadata
// service. Like t.Setenv it cannot be used in a parallel test.
func UseS3(t T, endpoint string) {
	unsetAll(t, "AWS_")
	t.Setenv("AWS_ENDPOINT_URL", endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", accessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	t.Setenv("AWS_REGION", region)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
}
