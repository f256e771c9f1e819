// Serve starts a scratch Postgres for many test packages to share. It prints a
// value for SUPERSTEP_TEST_POSTGRES, and runs until its input closes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/superstep-go/superstep/internal/scratchpg"
)

func main() {
	server, err := scratchpg.Start(context.Background(), scratchpg.Options{MaxConnections: 400})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(server.URL())
	_, err = io.Copy(io.Discard, os.Stdin)
	if err := errors.Join(err, server.Close()); err != nil {
		log.Fatal(err)
	}
}
