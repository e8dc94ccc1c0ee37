package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

type program string

const (
	profcol   program = "profcol"
	collector program = "otelcol"
	floor     program = "floor_bench" // profcol's transports alone
)

func (p program) path() string {
	if p == collector {
		return "build/otelcol-lean" // build/otelcol also has Kafka, whose libraries would add to its memory
	}
	return "build/" + string(p)
}

type daemon struct {
	*exec.Cmd
	address string
	rest    chan []byte // of its log, once it has ended
}

func freeAddress() string {
	port := listen()
	defer port.Close()
	return port.Addr().String()
}

func (r run) command(address, sinkAddress string) *exec.Cmd {
	command := exec.Command(r.program.path(), "--config=yaml:"+r.config(address, sinkAddress),
		"--feature-gates=service.profilesSupport")
	if r.program == floor {
		command.Args = []string{command.Path, string(r.transport), address, sinkAddress}
	}
	command.Env = []string{fmt.Sprint("GOGC=", r.scenario.gcPercent())}
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func startDaemon(r run, sinkAddress string) daemon {
	d := daemon{address: freeAddress(), rest: make(chan []byte)}
	d.Cmd = r.command(d.address, sinkAddress)
	output := bufio.NewReader(must(d.StderrPipe()))
	check(onCores(r.scenario.daemonCores(), d.Start))
	for said := ""; !strings.Contains(said, "Everything is ready"); {
		line, err := output.ReadString('\n')
		if said += line; err != nil {
			fail("%s did not start:\n%s", r.program, said)
		}
	}
	go func() { d.rest <- must(io.ReadAll(output)) }()
	return d
}

// cpuTime is user and system time of all its threads, by the clock that clock_getcpuclockid would name.
func (d daemon) cpuTime() time.Duration {
	const schedulerClock = 2
	var now unix.Timespec
	check(unix.ClockGettime(int32(^d.Process.Pid<<3|schedulerClock), &now))
	return time.Duration(now.Nano())
}

func (d daemon) memoryMB(name string) float64 {
	_, after, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", d.Process.Pid)))), name+":")
	var kib float64
	must(fmt.Sscan(after, &kib))
	return kib * 1024 / 1e6
}

func (d daemon) stop() {
	check(d.Process.Signal(syscall.SIGTERM))
	said := <-d.rest
	if err := d.Wait(); err != nil {
		fail("%s: %v\n%s", d.Path, err, said)
	}
}
