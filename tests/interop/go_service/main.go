// A Go service that computes, allocates and contends until its standard input ends. With the URL of a Pyroscope server
// as its argument it pushes there. Without one it serves net/http/pprof on loopback, and prints the address.
package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/grafana/pyroscope-go"
)

var (
	lock sync.Mutex
	kept []byte
)

func checkout() {
	lock.Lock()
	defer lock.Unlock()
	kept = make([]byte, 1<<20)
	sha256.Sum256(kept)
	time.Sleep(5 * time.Millisecond)
}

func work(rounds int) {
	span := pyroscope.Labels("span_id", "00f067aa0ba902b7", "route", "/checkout")
	pyroscope.TagWrapper(context.Background(), span, func(context.Context) {
		for range rounds {
			checkout()
		}
	})
}

// contend leaves something in every profile.
func contend() {
	var workers sync.WaitGroup
	for range 2 {
		workers.Go(func() { work(10) })
	}
	workers.Wait()
	runtime.GC()
}

func push(server string) *pyroscope.Profiler {
	profiler, err := pyroscope.Start(pyroscope.Config{
		ApplicationName: "go.shop",
		ServerAddress:   server,
		Tags:            map[string]string{"region": "eu"},
		UploadRate:      time.Second,
		ProfileTypes: []pyroscope.ProfileType{
			pyroscope.ProfileCPU, pyroscope.ProfileAllocSpace, pyroscope.ProfileGoroutines,
			pyroscope.ProfileMutexDuration, pyroscope.ProfileBlockDuration,
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	return profiler
}

func serve() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	go func() { log.Fatal(http.Serve(listener, nil)) }()
}

func main() {
	runtime.SetMutexProfileFraction(1)
	runtime.SetBlockProfileRate(1)
	contend()
	if len(os.Args) > 1 {
		defer push(os.Args[1]).Stop()
	} else {
		serve()
	}
	go func() {
		for {
			contend()
		}
	}()
	io.Copy(io.Discard, os.Stdin)
}
