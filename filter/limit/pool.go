package limit

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/headgate/headgate/policy"
)

// Pool holds a gateway's limits in common with the rest of its group. Connections only ever consult what it has last heard.
//
// One goroutine opens it, and then every Interval calls Draft, takes the request to the ledger, and calls Settle or Fail.
type Pool struct {
	group *Group
	// standing is nil while the group has no ledger.
	standing atomic.Pointer[standing]
	// counted is the size of the group by another word than the ledger's.
	counted atomic.Int64

	// The mutex guards what connections touch. No other is taken under it.
	mutex    sync.Mutex
	arrivals []*stake
	reseated queue[*Account]
	seats    *table[Tally, int]

	stakes              []*stake
	heard, born, joined time.Time
	read                [Boards]int64
	serial, answered    int64
}

// standing is how a gateway stands with its ledger.
type standing struct {
	gateways int
	// sharing says that the ledger's grants are in force. Otherwise each gateway keeps to the fair share.
	sharing bool
}

func (s *standing) fair() float64 { return 1 / float64(s.gateways) }

// ungranted is the pace of a meter that has no grant.
func (s *standing) ungranted() pace {
	if s.sharing {
		return pace{share: s.fair(), outlook: 1}
	}
	return pace{share: s.fair(), burst: Burst / time.Duration(s.gateways)}
}

// Exchange is a request, with what the pool needs to make sense of the reply.
type Exchange struct {
	Request

	sent   time.Time
	seats  []seatClaim // the first of the claims
	stakes []*stake    // the rest
	runs   [Boards][]runKey
}

func newPool(group *Group) *Pool {
	return &Pool{group: group, reseated: newQueue[*Account](policy.Unlimited), seats: newTable[Tally, int](TableSize)}
}

// Open starts on a ledger, or moves to another. The gateway's id is unique in its group, and new with each process.
// Until the ledger answers, the group is taken to be as large as it last was, or as expected if that is more.
func (p *Pool) Open(id GatewayID, expected int, now time.Time) {
	gateways, _ := p.Standing()
	p.born, p.joined = time.Time{}, time.Time{}
	p.stand(standing{gateways: max(gateways, expected, 1)}, now)
	p.group.SignIns.share(&id)
}

// Count says how many gateways the group is seen to have. While the ledger's grants are not in force, that can make the fair
// share smaller, and never larger: a gateway that is out of sight may still be serving. Any goroutine may call it.
func (p *Pool) Count(gateways int) { p.counted.Store(int64(min(gateways, policy.MaxGateways))) }

// Close gives the gateway every limit to itself again.
func (p *Pool) Close(now time.Time) {
	p.standing.Store(nil)
	p.group.SignIns.share(nil)
	p.welcome()
	for _, s := range p.stakes {
		s.dismiss(now)
	}
	p.stakes = nil
}

// Standing gives the last known number of gateways, which is zero without a ledger, and whether its grants are in force.
// Any goroutine may call it.
func (p *Pool) Standing() (gateways int, sharing bool) {
	if s := p.standing.Load(); s != nil {
		return s.gateways, s.sharing
	}
	return 0, false
}

func (p *Pool) stand(next standing, now time.Time) {
	before := p.standing.Swap(&next)
	if before != nil && *before == next || next.sharing && before.sharing {
		return
	}
	p.welcome()
	for _, s := range p.stakes {
		if next.sharing {
			s.claimed = time.Time{}
		} else {
			s.fallBack(&next, now)
		}
	}
}

// arrive takes a stake on, unless the pool has closed. Any change to the standing that it returns will reach the stake.
func (p *Pool) arrive(s *stake) *standing {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	standing := p.standing.Load()
	if standing != nil {
		s.share, p.arrivals = standing.fair(), append(p.arrivals, s)
	}
	return standing
}

func (p *Pool) welcome() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.stakes, p.arrivals = append(p.stakes, p.arrivals...), nil
}

// Draft returns the next exchange. When more claims are due than the gateway's part of ClaimsPerSecond, the rest wait:
// their grants stay good for as long as the gateway is heard from.
func (p *Pool) Draft(now time.Time) *Exchange {
	if known, sharing := p.Standing(); !sharing {
		p.stand(standing{gateways: max(known, int(p.counted.Load()))}, now)
	}
	p.serial++
	standing, x := p.standing.Load(), &Exchange{Request: Request{Serial: p.serial, Answered: p.answered, After: p.read}, sent: now}
	room := min(max(ClaimsPerSecond/int(time.Second/Interval)/standing.gateways, minClaims), MaxClaims)

	reseated := p.takeReseated(room / 2)
	for _, account := range reseated {
		claim, waiting := account.claimSeats(standing.sharing)
		x.Claims, x.seats = append(x.Claims, claim), append(x.seats, waiting)
	}
	x.stakes = p.due(room-len(reseated), standing.sharing, now)
	for _, s := range x.stakes {
		claim := s.claim(now)
		if !standing.sharing { // it records what is in use, so that no other gateway is granted that too
			claim.Ask = min(claim.Ask, units(s.share))
		}
		x.Claims = append(x.Claims, claim)
	}
	x.runs, x.Posts = p.group.SignIns.draft(now)
	return x
}

// due looks at every meter in use, and returns those that most need a word with the ledger.
func (p *Pool) due(most int, sharing bool, now time.Time) []*stake {
	p.welcome()
	var due []*stake
	for _, s := range p.stakes {
		s.observe(sharing, now)
		s.rank = s.urgency(now)
		if s.rank >= 1 {
			due = append(due, s)
		}
	}
	if len(due) > most {
		slices.SortFunc(due, func(a, b *stake) int { return cmp.Compare(b.rank, a.rank) })
	}
	return due[:min(len(due), most)]
}

// Settle takes the ledger's answer. It reports false, having done as Fail does, if that cannot be one to this exchange.
func (p *Pool) Settle(x *Exchange, reply *Reply, now time.Time) bool {
	if !reply.answers(&x.Request, now) {
		p.Fail(x, now)
		return false
	}
	p.heard, p.answered, p.read = x.sent, x.Serial, reply.Read
	reborn := !reply.Born.Equal(p.born)
	p.group.SignIns.hear(reply, x.sent, now, reborn)
	// A young ledger has not heard from every gateway, so its sums and its count may be short.
	standing := standing{gateways: reply.Gateways, sharing: reply.Now.Sub(reply.Born) >= Lease}
	if known, _ := p.Standing(); !standing.sharing {
		standing.gateways = max(known, standing.gateways)
	}
	p.stand(standing, now)
	if reborn || !reply.Joined.Equal(p.joined) {
		p.born, p.joined = reply.Born, reply.Joined
		p.startOver(&standing, now)
	}
	p.hearSeats(reply.News[SeatBoard])
	for i, c := range x.seats {
		c.settle(x.Claims[i], reply.Grants[i])
	}
	p.settleStakes(x.stakes, x.Claims[len(x.seats):], reply.Grants[len(x.seats):], &standing, now)
	return true
}

func (p *Pool) settleStakes(stakes []*stake, claims []Claim, grants []Grant, standing *standing, now time.Time) {
	for i, s := range stakes {
		s.claimed = now
		switch {
		case claims[i].Ask == 0:
			s.retired = s.retire(now)
			if !s.retired {
				s.claimed = time.Time{}
			}
		case standing.sharing:
			s.settle(claims[i], grants[i], standing.fair(), now)
		default:
			s.others = grants[i].Others
		}
	}
	p.stakes = slices.DeleteFunc(p.stakes, func(s *stake) bool { return s.retired })
}

// startOver tells everything again to a ledger that has lost this gateway's claims, and forgets what it had said.
func (p *Pool) startOver(standing *standing, now time.Time) {
	p.read = [Boards]int64{}
	p.forgetSeats()
	for _, s := range p.stakes {
		s.fallBack(standing, now)
		s.claimed = time.Time{}
	}
	for _, a := range p.group.Accounts() {
		a.repostSeats()
	}
}

// Fail says that an exchange had no answer. The ledger may still have acted on it, so all of it is safe to say twice.
func (p *Pool) Fail(x *Exchange, now time.Time) {
	for _, c := range x.seats {
		p.reseat(c.account)
	}
	p.group.SignIns.requeue(x.runs)
	if gateways, _ := p.Standing(); now.Sub(p.heard) >= Patience {
		p.stand(standing{gateways: gateways}, now)
	}
}
