package main

import (
	"io"
	"net"
	"net/http"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"
)

// A sink only keeps what it gets. Reading that waits until the clock has stopped.
type sink struct {
	addresses map[transport]string
	lock      sync.Mutex
	memory    []byte // used again by each run, which spares it page faults
	used      int
	bodies    [][]byte
}

const sinkBytes = 1 << 30

func (s *sink) keep(size int) []byte {
	s.lock.Lock()
	defer s.lock.Unlock()
	body := s.memory[s.used : s.used+size]
	s.used += size
	s.bodies = append(s.bodies, body)
	return body
}

// take gives all that came since the last time. It is good until more comes.
func (s *sink) take() (bodies [][]byte, size int) {
	s.lock.Lock()
	defer s.lock.Unlock()
	bodies, size = s.bodies, s.used
	s.bodies, s.used = nil, 0
	return bodies, size
}

func (s *sink) serveGRPC(_ any, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(func(data mem.BufferSlice) { data.CopyTo(s.keep(data.Len())) }); err != nil {
		return err
	}
	return stream.SendMsg([]byte{})
}

func (s *sink) ServeHTTP(response http.ResponseWriter, request *http.Request) {
	must(io.ReadFull(request.Body, s.keep(int(request.ContentLength))))
	response.Header().Set("Content-Type", "application/x-protobuf")
}

func listen() net.Listener { return must(net.Listen("tcp", "127.0.0.1:0")) }

func startSink() *sink {
	grpcPort, httpPort := listen(), listen()
	s := &sink{memory: make([]byte, sinkBytes)}
	s.addresses = map[transport]string{byGRPC: grpcPort.Addr().String(), byHTTP: httpPort.Addr().String()}
	server := grpc.NewServer(grpc.UnknownServiceHandler(s.serveGRPC), grpc.MaxRecvMsgSize(sinkBytes))
	go func() { check(server.Serve(grpcPort)) }()
	go func() { check(http.Serve(httpPort, s)) }()
	return s
}
