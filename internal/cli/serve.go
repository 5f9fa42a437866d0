package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/weir-streams/weir/internal/flags"
	"github.com/weir-streams/weir/internal/lake"
	"github.com/weir-streams/weir/internal/serve"
)

const defaultAddress = "127.0.0.1:3000"

func serveCommand() Command {
	return Command{
		Name:     "serve",
		Operands: "PROGRAM",
		Summary:  "run a program on records that are posted over HTTP",
		About: `POST /river answers record by record while the upload arrives, so its client must read
			as it sends. POST /checkpoint releases only a whole result, with its length and digest, or
			a JSON error with the line at fault. Both take and give gzip and zstd, and tables by
			Content-Type and Accept. With -o DIR/, POST /append adds a request's results to that
			dataset, whole or not at all, and answers after the commit. /healthz and /metrics are for
			monitoring.

			Clients supply data, never programs. SIGTERM lets running requests finish.`,
		New: func() Runner { return &server{address: defaultAddress} },
		Examples: []Example{
			{"Serve a program on this machine", "weir serve -f fahrenheit.jq"},
			{"Use it", "curl -N -X POST -T readings.ndjson http://127.0.0.1:3000/river"},
			{"Take in events for a lake", "weir serve . -o lake/ --to delta"},
			{"Serve the network", "weir serve -f fahrenheit.jq --listen :8443 --token-file token \\\n  --tls-cert cert.pem --tls-key key.pem"},
		},
	}
}

type server struct {
	options                      flags.Options
	config                       serve.Config
	address, tokenFile           string
	noToken                      bool
	certFile, keyFile, logFormat string
}

func (s *server) Flags() []flags.Group {
	c := &s.config
	return append([]flags.Group{
		{Title: "Serving", Flags: []flags.Flag{
			listenFlag(&s.address),
			{Name: "token-file", Values: "FILE", Help: "ask clients for the bearer token in FILE; needed off loopback", Set: flags.Text(&s.tokenFile)},
			{Name: "no-token", Help: "serve another address than loopback to anyone", Set: flags.Switch(&s.noToken)},
			{Name: "tls-cert", Values: "FILE", Help: "serve HTTPS with this PEM certificate chain", Set: flags.Text(&s.certFile)},
			{Name: "tls-key", Values: "FILE", Help: "its private key", Set: flags.Text(&s.keyFile)},
			{Name: "log", Values: "text|json", Help: "the form of the log on standard error (default text)", Set: flags.Text(&s.logFormat)},
		}},
		{Title: "Limits", Flags: []flags.Flag{
			{Name: "max-requests", Values: "N", Help: "answer 503 past N requests at once (default 256)", Set: flags.Number(&c.MaxRequests, 1, 1<<20)},
			{Name: "max-window", Values: "SIZE", Help: "refuse zstd input that needs a larger window, and Parquet that needs 16 times that (default 8MiB)", Set: s.setWindow},
			{Name: "max-spool", Values: "SIZE", Help: "refuse a checkpoint whose result is larger (default 1GiB)", Set: flags.Size(&c.MaxSpool)},
			{Name: "idle-timeout", Values: "TIME", Help: "drop a client that neither sends nor reads for so long (default 1m)", Set: flags.Duration(&c.IdleTimeout)},
			{Name: "grace", Values: "TIME", Help: "how long running requests may take after a signal (default 25s)", Set: flags.Duration(&c.Grace)},
		}},
	}, flags.Only(s.options.Flags(),
		"from-file", "library-path", "arg", "argjson", "slurpfile", "rawfile", "args", "jsonargs",
		"null-input", "slurp", "raw-input", "stream", "seq", "each", "encoding", "max-record",
		"compact-output", "indent", "tab", "raw-output", "join-output", "raw-output0", "ascii-output", "sort-keys",
		"from", "to", "separator", "no-header", "skip-lines", "strings", "type", "missing", "decimal", "keep-formulas", "schema", "out-schema", "out-type",
		"output", "compress", "level", "encrypt-to", "partition-by", "max-partitions", "file-size", "file-records", "every",
		"workers", "memory", "spool-dir")...)
}

func (s *server) setWindow(v []string) error {
	window := &s.options.Definition.MaxWindow
	err := flags.Size(window)(v)
	if err == nil && (*window < 1<<10 || *window > 2<<30) {
		return fmt.Errorf("%q is not from 1KiB to 2GiB", v[0])
	}
	return err
}

func (s *server) Run(ctx context.Context, env *Env, operands []string) error {
	if err := s.configure(ctx, env, operands); err != nil {
		return err
	}
	setup, err := s.options.VariableSetup(env.Stdin, env.Note)
	if err != nil {
		return err
	}
	defer setup.Store.Close()
	release, err := s.config.Job.ReadVariables(ctx, setup)
	if err != nil {
		return flags.BlameCommand(ctx, err)
	}
	defer release()
	service, err := serve.New(s.config)
	if err != nil {
		return err
	}
	l, err := listen(s.address, s.checkExposure)
	if err != nil {
		return err
	}
	url := "http://" + l.Addr().String()
	if s.config.TLS != nil {
		url = "https://" + l.Addr().String()
	}
	if env.Getenv("GOGC") == "" {
		// The heap is mostly buffers, which are cheap to collect and dear to double.
		defer debug.SetGCPercent(debug.SetGCPercent(50))
	}
	if s.options.Definition.Output != "" {
		// With the many small requests of /append, the heap is so small that the collector would run all the time,
		// and scan every stack. These bytes count as heap, but are never touched, so they take no memory themselves.
		ballast := make([]byte, 24<<20)
		defer runtime.KeepAlive(ballast)
	}
	s.config.Log.Info("listening", "url", url)
	return service.Serve(ctx, l)
}

func (s *server) configure(ctx context.Context, env *Env, operands []string) (err error) {
	switch {
	case len(operands) > 1:
		return flags.Usagef("serve takes its input from clients, not from %q", operands[1])
	case s.noToken && s.tokenFile != "":
		return flags.Usagef("--no-token cannot be combined with --token-file")
	case (s.certFile == "") != (s.keyFile == ""):
		return flags.Usagef("--tls-cert and --tls-key go together")
	}
	if err := s.options.Load(operands, env.Note); err != nil {
		return err
	}
	if s.options.Definition.Output != "" { // the job is divided in two
		if err := s.options.EmbedVariables(ctx, env.Stdin, env.Note); err != nil {
			return err
		}
	}
	c := &s.config
	d := s.options.Definition
	if d.Output != "" {
		if !lake.IsName(d.Output) {
			return flags.Usagef("serve adds to a dataset, whose name ends in a slash, as in -o lake/")
		}
		writer, err := compile(env, serve.DivideJob(&d))
		if err != nil {
			return err
		}
		c.Writer = &writer
	} else if d.Compress != "" || d.Level != 0 || d.Every != 0 || len(d.Recipients) > 0 {
		return flags.Usagef("--compress, --level, --every and --encrypt-to are for the dataset of -o DIR/")
	}
	c.Job, err = compile(env, d)
	if err != nil {
		return err
	}
	c.Log = slog.New(slog.NewTextHandler(env.Stderr, nil))
	if s.logFormat == "json" {
		c.Log = slog.New(slog.NewJSONHandler(env.Stderr, nil))
	}
	if s.certFile != "" {
		pair, err := tls.LoadX509KeyPair(s.certFile, s.keyFile)
		if err != nil {
			return fmt.Errorf("--tls-cert %s, --tls-key %s: %w", s.certFile, s.keyFile, err)
		}
		c.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	if s.tokenFile != "" {
		c.Token, err = readToken(s.tokenFile)
	}
	return err
}

// readToken never quotes the file.
func readToken(name string) (string, error) {
	text, err := flags.ReadText(name)
	if err != nil {
		return "", fmt.Errorf("--token-file: %w", err)
	}
	token := strings.TrimSpace(string(text))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", fmt.Errorf("--token-file: %s must hold one token, of printable ASCII without spaces", name)
	}
	return token, nil
}

func (s *server) checkExposure(address *net.TCPAddr) error {
	switch {
	case address.IP.IsLoopback():
	case s.config.Token == "" && !s.noToken:
		return flags.Usagef("other machines can reach %s: give --token-file FILE, or --no-token to let anyone in", s.address)
	case s.config.Token != "" && s.config.TLS == nil:
		s.config.Log.Warn("without --tls-cert, the token crosses the network in the clear")
	}
	return nil
}

func listenFlag(address *string) flags.Flag {
	return flags.Flag{Name: "listen", Values: "HOST:PORT", Help: "the address; port 0 takes a free one (default " + defaultAddress + ")", Set: flags.Text(address)}
}

// listen resolves address once, so that what allow sees is what is bound.
func listen(address string, allow func(*net.TCPAddr) error) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, flags.Usagef("--listen needs HOST:PORT, such as %s: %v", defaultAddress, err)
	}
	if err := allow(resolved); err != nil {
		return nil, err
	}
	l, err := net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, WithAdvice(err, "--listen HOST:PORT chooses another address")
	}
	return l, nil
}
