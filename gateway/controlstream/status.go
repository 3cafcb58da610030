package controlstream

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/status"

	"github.com/headgate/headgate/api"
)

// statusTimeout covers the time for which the control plane waits for this gateway's report.
const statusTimeout = 6 * time.Second

// Status returns this gateway's status, from the first control plane that answers.
func (s *Streams) Status(ctx context.Context) (*api.StatusResponse, error) {
	up, _ := s.clients()
	for _, client := range up {
		ctx, cancel := context.WithTimeout(ctx, statusTimeout)
		response, err := client.OwnStatus(ctx, &api.OwnStatusRequest{Id: s.join.GetId()})
		cancel()
		if err == nil && len(response.GetStatus().GetGateways()) > 0 {
			return response.GetStatus(), nil
		}
	}
	return nil, errors.New(strings.Join(append([]string{"no control plane answers it"}, s.causes()...), "; "))
}

// causes says why each control stream that is down last failed.
func (s *Streams) causes() (causes []string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for address, stream := range s.streams {
		if stream.cause != nil {
			causes = append(causes, strings.ToValidUTF8(address+": "+status.Convert(stream.cause).Message(), "?"))
		}
	}
	slices.Sort(causes)
	return causes
}
