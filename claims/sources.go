package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/superstep-go/superstep/claims/data"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/database"
	"github.com/superstep-go/superstep/claims/internal/dataset"
)

// sources are the flags that every command takes: which data, and which database.
type sources struct {
	Data string `placeholder:"DIR" help:"A data folder. By default, what the database was seeded with, or else the built-in data."`
	DB   string `placeholder:"PATH|URL" help:"A SQLite file or a postgres:// URL. By default DATABASE_URL, or else undercover.db."`

	// claims are those that the command names.
	claims  []string
	dataset *dataset.Dataset
	seed    backend.Seed
}

const builtIn = "the built-in data"

// loadData comes before any database is opened, so that a bad file changes nothing.
func (s *sources) loadData() (err error) {
	name, files := builtIn, fs.FS(data.Files)
	if s.Data != "" {
		if info, err := os.Stat(s.Data); err != nil || !info.IsDir() {
			return fmt.Errorf("--data: %s is not a folder", s.Data)
		}
		if name, err = filepath.Abs(s.Data); err != nil {
			return err
		}
		files = os.DirFS(s.Data)
	}
	if s.dataset, err = dataset.Load(files); err != nil {
		return fmt.Errorf("%s%c%w", filepath.Clean(s.Data), filepath.Separator, err)
	}
	s.seed = backend.SeedOf(name, s.dataset)
	return nil
}

// connect opens the database, as it is.
func (s *sources) connect(ctx context.Context) (*database.Database, error) {
	origin := "--db"
	if s.DB == "" && os.Getenv("DATABASE_URL") != "" {
		origin = "DATABASE_URL"
	}
	db, err := database.Open(ctx, cmp.Or(s.DB, os.Getenv("DATABASE_URL"), "undercover.db"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", origin, err)
	}
	return db, nil
}

// An office is an open, seeded database.
type office struct {
	*database.Database
	*backend.Backend
}

// open connects, seeds an empty database, and says on stderr what it chose.
func (s *sources) open(ctx context.Context) (office, error) {
	db, err := s.connect(ctx)
	if err != nil {
		return office{}, err
	}
	b, err := db.Tables.Open(ctx)
	if b == nil && err == nil {
		err = s.checkClaims()
	}
	if err == nil && (b == nil || s.Data != "") {
		b, err = db.Tables.Seed(ctx, s.seed)
	}
	if errors.As(err, new(*backend.OtherDataError)) {
		err = fmt.Errorf(`%w; run "claims reset" to start again, or choose another --db`, err)
	}
	if err != nil {
		return office{}, errors.Join(err, db.Close())
	}
	stderr.Linef("Database: %s, with %s", db.Name, b.Source())
	return office{db, b}, nil
}

// checkClaims keeps a command that is bound to fail, as when --data was forgotten,
// from seeding a database with the wrong data.
func (s *sources) checkClaims() error {
	for _, id := range s.claims {
		if !slices.ContainsFunc(s.seed.Cases, func(c dataset.Case) bool { return c.Claim.ID == id }) {
			return fmt.Errorf("there is no claim %q in %s", id, s.seed.Source)
		}
	}
	return nil
}

// loadSeeded loads the folder that the database was seeded with, since the
// database holds neither its answer keys nor its list of models.
func (s *sources) loadSeeded(ctx context.Context, o office) error {
	if s.Data != "" {
		return nil // open has compared them
	}
	seeded := *s
	if o.Source() != builtIn {
		seeded.Data = o.Source()
		if _, err := os.Stat(seeded.Data); err != nil {
			return fmt.Errorf("this needs the data folder, and the database was seeded with %s, which is no folder here; give it with --data", seeded.Data)
		}
		if err := seeded.loadData(); err != nil {
			return err
		}
	}
	if _, err := o.Tables.Seed(ctx, seeded.seed); err != nil {
		return fmt.Errorf(`%w; run "claims reset" to start again`, err)
	}
	*s = seeded
	return nil
}

// claimArg is the argument of a command about one claim.
type claimArg struct {
	Claim string `arg:"" help:"The claim's id, such as CLM-5002."`
}
