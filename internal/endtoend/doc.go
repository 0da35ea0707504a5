// Package endtoend holds the checks that follow posts through HTTP, the middleware, NATS and the
// model. The long ones are behind the build tags "speed" and "cluster": see make/cluster.mk.
package endtoend
