package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/bedrockagentcore"

	"github.com/superstep-go/superstep/claims/internal/app/platform"
	"github.com/superstep-go/superstep/claims/internal/app/recall"
	"github.com/superstep-go/superstep/claims/internal/claimgraph"
	"github.com/superstep-go/superstep/claims/internal/database"
	"github.com/superstep-go/superstep/claims/internal/dispatch"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/improver"
	"github.com/superstep-go/superstep/nodes/mcp"
)

// An office is what the runtime has open.
type office struct {
	db       *database.Database
	firm     *firm.Firm
	improver *improver.Improver
	gateway  gateway
	maxSpend float64
}

// A gateway is the built-in platform, or a link to AgentCore's.
type gateway interface {
	Configure(*claimgraph.Config)
	Close() error
}

func (c *runtimeCmd) open(ctx context.Context, s *sources) (*office, error) {
	db, b, err := s.open(ctx)
	if err != nil {
		return nil, err
	}
	f := &firm.Firm{Backend: b, Store: db.Store, Data: s.dataset, Models: firm.FromEnv(s.dataset)}
	o := &office{db: db, firm: f, improver: improver.New(f), maxSpend: c.MaxSpend}
	if o.gateway, err = c.connect(ctx, s, o); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	f.Configure = o.gateway.Configure
	return o, nil
}

func (c *runtimeCmd) connect(ctx context.Context, s *sources, o *office) (_ gateway, err error) {
	var account aws.Config
	if c.GatewayURL != "" || c.MemoryID != "" {
		if account, err = config.LoadDefaultConfig(ctx); err != nil {
			return nil, err
		}
		if account.Region == "" {
			return nil, errors.New("set AWS_REGION to that of the gateway and the memory")
		}
	}
	memory := recall.Memory{Backend: o.firm.Backend}
	if c.MemoryID != "" {
		memory.Store = agentCoreMemory{bedrockagentcore.NewFromConfig(account), c.MemoryID}
	} else {
		store, err := o.db.Memory(ctx)
		if err != nil {
			return nil, err
		}
		memory.Store = recall.In(store)
	}
	if c.GatewayURL != "" {
		return platform.Connect(ctx, mcp.Server{URL: c.GatewayURL, HTTPClient: signingClient(account)}, memory)
	}
	return platform.Start(ctx, platform.Config{Flags: c.Flags, Backend: memory.Backend, Memory: memory.Store, Data: s.files})
}

// runner returns the claim graph for the version now in force, with a budget of its own.
func (o *office) runner(ctx context.Context) (*claimgraph.Runner, error) {
	version, err := o.improver.InForce(ctx)
	if err != nil {
		return nil, err
	}
	team, err := o.firm.Models(version, o.maxSpend)
	if err != nil {
		return nil, err
	}
	slog.Info("deciding", "with", team.Description, "version", version.Number)
	return o.firm.Runner(version, team)
}

func (o *office) work(ctx context.Context, id string) (dispatch.Result, error) {
	if _, err := o.firm.Backend.Record(ctx, id); err != nil {
		return dispatch.Result{}, err
	}
	runner, err := o.runner(ctx)
	if err != nil {
		return dispatch.Result{}, err
	}
	result, _, err := dispatch.Work(ctx, runner, id)
	return result, err
}

// Close does nothing to an office that was never opened.
func (o *office) Close() error {
	if o == nil {
		return nil
	}
	return errors.Join(o.gateway.Close(), o.db.Close())
}
