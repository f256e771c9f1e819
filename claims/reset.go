package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/app/copilot"
	"github.com/superstep-go/superstep/claims/internal/app/recall"
	"github.com/superstep-go/superstep/claims/internal/database"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/nodes/memory"
)

type resetCmd struct {
	Yes bool `short:"y" help:"Do not ask first."`
}

func (c resetCmd) Run(ctx context.Context, s *sources) error {
	db, err := s.connect(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	stderr.Linef("Database: %s", db.Name)
	if !c.Yes && !confirm(ctx, "Remove UnderCover's claims, decisions, payments, runs, rounds, threads and memories from it? Nothing else is touched.") {
		return errors.New("nothing was removed; answer yes, or give --yes")
	}

	// Threads go first, so that new claims never meet old threads.
	threads, err := deleteThreads(ctx, db)
	if err != nil {
		return err
	}
	if err := db.Tables.Empty(ctx); err != nil {
		return err
	}
	stdout.Linef("Removed UnderCover's records and its threads (%d).", threads)
	if s.Data == "" {
		stdout.Linef("The next command seeds the database afresh.")
		return nil
	}
	if _, err := db.Tables.Seed(ctx, s.seed); err != nil {
		return err
	}
	stdout.Linef("Seeded the database with %s.", s.seed.Source)
	return nil
}

func deleteThreads(ctx context.Context, db *database.Database) (int, error) {
	b, err := db.Tables.Open(ctx)
	if b == nil {
		return 0, err
	}
	runner, err := office{db, b}.runner(firm.Team{})
	if err != nil {
		return 0, err
	}
	f, deleted := &firm.Firm{Store: db.Store, OnWait: sayWaiting}, 0
	err = f.InTurn(ctx, func(ctx context.Context) error {
		if deleted, err = f.DeleteThreads(ctx); err != nil {
			return err
		}
		claims, err := runner.DeleteThreads(ctx)
		if err != nil {
			return err
		}
		conversations, err := copilot.DeleteThreads(ctx, db.Store)
		if err != nil {
			return err
		}
		deleted += claims + conversations
		return forget(ctx, db)
	})
	return deleted, err
}

// forget removes what is remembered of customers and handlers.
func forget(ctx context.Context, db *database.Database) error {
	store, err := db.Memory(ctx)
	if err != nil {
		return err
	}
	return store.DeleteAll(ctx, memory.Namespace{recall.Root})
}

func confirm(ctx context.Context, question string) bool {
	fmt.Fprint(os.Stderr, question, " [y/N] ")
	typed := make(chan string, 1)
	go func() { // a read cannot be cancelled
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		typed <- strings.ToLower(line)
	}()
	var line string
	select {
	case line = <-typed:
	case <-ctx.Done():
	}
	if !strings.HasSuffix(line, "\n") {
		stderr.Linef("")
	}
	line = strings.TrimSpace(line)
	return line == "y" || line == "yes"
}
