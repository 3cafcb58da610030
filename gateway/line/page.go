package line

import (
	"context"
	"errors"

	"github.com/headgate/headgate/api"
)

// Page asks a standalone gateway's control plane for a page of the console.
func (l *Lines) Page(ctx context.Context, request *api.PageRequest) (*api.PageResponse, error) {
	up, _ := l.survey()
	if len(up) == 0 {
		return nil, errors.New("the line to `headgate run` is down; try again")
	}
	return up[0].Page(ctx, request)
}
