package browser

import (
	"bytes"
	"context"
	"net"
	"sync"
	"testing"

	"github.com/weir-streams/weir/internal/demo"
)

// A server is the tour on loopback. A test can stop it, or suspend it as SIGSTOP would.
type server struct {
	url  string
	stop func()

	mu        sync.Mutex
	trigger   []byte        // the server is suspended once it has written this
	continued chan struct{} // nil unless it is suspended
}

func startServer(t *testing.T) *server {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &server{url: "http://" + l.Addr().String()}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- demo.Serve(ctx, listener{l, s}) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		s.resume()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

// suspendAfter lets the server write until it has sent text, and nothing more until resume. An
// empty text suspends it now.
func (s *server) suspendAfter(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if text == "" {
		s.continued = make(chan struct{})
	} else {
		s.trigger = []byte(text)
	}
}

func (s *server) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.continued != nil {
		close(s.continued)
	}
	s.trigger, s.continued = nil, nil
}

// admit blocks until data may be written.
func (s *server) admit(data []byte) {
	s.mu.Lock()
	continued := s.continued
	if s.trigger != nil && bytes.Contains(data, s.trigger) {
		s.trigger, s.continued = nil, make(chan struct{})
	}
	s.mu.Unlock()
	if continued != nil {
		<-continued
	}
}

type listener struct {
	net.Listener
	server *server
}

func (l listener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return conn{c, l.server}, nil
}

type conn struct {
	net.Conn
	server *server
}

func (c conn) Write(data []byte) (int, error) {
	c.server.admit(data)
	return c.Conn.Write(data)
}
