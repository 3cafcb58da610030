package payload

import (
	"github.com/headgate/headgate/policy"
)

// Snapshot is a [Source] that stays as one refresh found it.
type Snapshot struct{ Found *View }

// View implements [Source].
func (s Snapshot) View() *View { return s.Found }

// Refresh implements [Source].
func (Snapshot) Refresh(string, func()) bool { return false }

// Fault implements [Source].
func (Snapshot) Fault() error { return nil }

// Try converts one partition's batches for a consumer. They must have been written before the rules' view was read.
// It counts the records that would be withheld, and gives the last one's reason.
func (r *Rules) Try(batches []byte) (withheld int, reason string) {
	job := NewJob(policy.Consume)
	defer job.Free()
	copy(job.Add(0, 0, &policy.Topic{}, r, len(batches)), batches)
	job.Run()
	return job.parts[0].Counts.Withheld, job.parts[0].withheldFor
}
