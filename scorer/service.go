package scorer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	"golang.org/x/time/rate"

	"github.com/byline-gateway/byline/internal/telemetry"
	"github.com/byline-gateway/byline/internal/wire"
	"github.com/byline-gateway/byline/verdict"
)

// ServiceName is the name under which `nats micro` lists scorer nodes.
const ServiceName = "byline-scorer"

const (
	// drainTimeout is how long Close lets posts run before they must answer from what they have.
	drainTimeout = 10 * time.Second
	// roundTripTimeout bounds a wait for the NATS server.
	roundTripTimeout = 2 * time.Second
	// serviceWarnInterval spaces out the warnings about a fault that lasts.
	serviceWarnInterval = 10 * time.Second
)

// ServiceConfig describes the scorer behind a [Service].
type ServiceConfig struct {
	// Workers is how many windows the scorer works on at once. Default: [runtime.GOMAXPROCS].
	Workers int
	// Budget is the longest budget of a live post. A request with more time is late work, and gives
	// way to live posts. Default, and least: one second.
	Budget time.Duration
	// Model and Device are shown by `nats micro info`.
	Model, Device string
	// Logger hears of overload, bad requests and panics. Default: [slog.Default].
	Logger *slog.Logger
}

// Service answers requests for verdicts, as one member of the scorers' queue group.
type Service struct {
	conn   *nats.Conn
	micro  micro.Service
	id     string
	scorer verdict.Scorer
	logger *slog.Logger

	liveBudget time.Duration
	held       *holding
	admission  *admission

	// working ends when a drain has run out of time.
	working     context.Context
	stopWorking context.CancelFunc
	closeOnce   sync.Once
	stopMetric  func()

	fullWarning, faultWarning rate.Sometimes
}

// Serve offers a scorer on NATS until [Service.Close]. The connection may be down for now, and stays
// the caller's. The scorer must answer as soon as its context ends: a full node passes it one that
// has ended already, to get the verdicts that take no waiting.
func Serve(conn *nats.Conn, scorer verdict.Scorer, config ServiceConfig) (*Service, error) {
	if config.Workers < 0 {
		return nil, fmt.Errorf("cannot serve with %d workers", config.Workers)
	}
	workers := cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	discovery, err := micro.AddService(conn, micro.Config{
		Name:        ServiceName,
		Version:     fmt.Sprintf("%d.0.0", wire.ScoreFormat),
		Description: "Tells whether a post was written by an AI.",
		QueueGroup:  wire.ScorerQueue,
		Metadata:    map[string]string{"model": config.Model, "device": config.Device, "workers": fmt.Sprint(workers)},
	})
	if err != nil {
		return nil, fmt.Errorf("register the scorer with NATS: %w", err)
	}
	s := &Service{
		conn:         conn,
		micro:        discovery,
		id:           discovery.Info().ID,
		scorer:       scorer,
		logger:       cmp.Or(config.Logger, slog.Default()),
		liveBudget:   max(config.Budget, time.Second),
		held:         newHolding(),
		admission:    newAdmission(workers),
		fullWarning:  rate.Sometimes{Interval: serviceWarnInterval},
		faultWarning: rate.Sometimes{Interval: serviceWarnInterval},
	}
	s.working, s.stopWorking = context.WithCancel(context.Background())
	s.stopMetric = telemetry.QueueDepth.Observe(s.held.count)

	handler := micro.HandlerFunc(s.receive)
	if err := errors.Join(
		discovery.AddEndpoint("score-here", handler, micro.WithEndpointSubject(wire.NodeSubject(s.id))),
		discovery.AddEndpoint("score", handler, micro.WithEndpointSubject(wire.ScoreSubject)),
	); err != nil {
		s.Close()
		return nil, fmt.Errorf("subscribe to %s: %w", wire.ScoreSubject, err)
	}
	s.roundTrip()
	return s, nil
}

// ID names this node in `nats micro`, in replies and in traces.
func (s *Service) ID() string { return s.id }

// Ready reports whether requests can reach the service: NATS is up and no drain has begun.
func (s *Service) Ready() bool { return !s.micro.Stopped() && s.conn.IsConnected() }

// Close leaves the queue group, and returns when every request that had arrived has its answer.
func (s *Service) Close() {
	s.closeOnce.Do(func() {
		defer s.stopWorking()
		defer s.stopMetric()
		if err := s.micro.Stop(); err != nil {
			s.logger.Warn("cannot leave the queue group", "error", err)
		}
		// Stop returns before the requests that are on their way have been received.
		s.roundTrip()
		received := make(chan struct{})
		if s.conn.Barrier(func() { close(received) }) == nil {
			select {
			case <-received:
			case <-time.After(roundTripTimeout):
			}
		}
		s.admission.close()
		defer time.AfterFunc(drainTimeout, s.stopWorking).Stop()
		s.held.close()
		s.roundTrip()
	})
}

// roundTrip waits until the server has acted on all that was sent to it, if it is there to do so.
func (s *Service) roundTrip() {
	if !s.conn.IsConnected() {
		return
	}
	if err := s.conn.FlushTimeout(roundTripTimeout); err != nil {
		s.logger.Warn("NATS does not answer", "error", err)
	}
}
