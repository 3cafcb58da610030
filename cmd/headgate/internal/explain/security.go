package explain

import (
	"fmt"
	"strings"

	"github.com/headgate/headgate/api"
	"github.com/headgate/headgate/controlplane/config"
	"github.com/headgate/headgate/policy"
)

// security lists each setting's effective value, and the layer that sets it. Of the many budgets it lists only those that are set.
func security(group *config.Group, listener *config.Listener, overrides *api.Security) (lines []string) {
	for _, setting := range policy.Settings {
		value, _ := setting.In(nil)
		origin := "default"
		for _, layer := range []struct {
			name string
			spec *api.Security
		}{{"group", group.Security}, {"listener", listener.Security}, {setting.Variable, overrides}} {
			if written, ok := setting.In(layer.spec); ok {
				value, origin = written, layer.name
			}
		}
		if !setting.IsBudget() || origin != "default" {
			lines = append(lines, fmt.Sprintf("%s\t%d\t%s", setting, value, origin))
		}
	}
	return append(lines, "each budget that is not listed has its default")
}

func proxies(spec *api.ProxyProtocol) string {
	if spec == nil {
		return "none is trusted, so a client's address is its socket's"
	}
	return "a PROXY header is trusted from " + strings.Join(spec.GetTrusted(), ", ") + "; any other peer that sends one is closed"
}

func rate(quota *api.Quota) (limits []string) {
	if messages := quota.GetMessagesPerSecond(); messages > 0 {
		limits = append(limits, fmt.Sprintf("%d messages/s", messages))
	}
	if bytes := quota.GetBytesPerSecond(); bytes > 0 {
		limits = append(limits, fmt.Sprintf("%d bytes/s", bytes))
	}
	return limits
}

func quotas(topic *api.PolicyTopic) (lines []string) {
	add := func(direction policy.Access, quota *api.Quota) {
		if quota != nil {
			lines = append(lines, fmt.Sprintf("  each subscription may %s %s", direction, strings.Join(rate(quota), " and ")))
		}
	}
	add(policy.Produce, topic.GetProduce().GetQuota())
	add(policy.Consume, topic.GetConsume().GetQuota())
	return lines
}
