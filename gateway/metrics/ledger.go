package metrics

import "github.com/headgate/headgate/gateway/ledger"

var (
	ledgerUp        = define(gauge, "ledger_up", "1 if the last exchange with the ledger succeeded, else 0.")
	ledgerGateways  = define(gauge, "ledger_gateways", "The last known number of gateways that share the limits.")
	ledgerExchanges = define(counter, "ledger_exchanges_total", "Exchanges with the ledger that were due.")
	ledgerFailures  = define(counter, "ledger_failures_total", "Exchanges with the ledger that failed.")
)

// addLedger adds nothing for a gateway that has none.
func (to scrape) addLedger(status *ledger.Status) {
	if status == nil {
		return
	}
	to.add(ledgerUp, oneIf(status.Err == nil))
	to.add(ledgerGateways, float64(status.Gateways))
	to.add(ledgerExchanges, float64(status.Exchanges))
	to.add(ledgerFailures, float64(status.Failures))
}
