apiVersion: v2
name: headgate
description: A Kafka gateway's control plane, and groups of gateways spread over zones
type: application
version: 0.1.0
appVersion: 0.1.0
# A preStop hook that sleeps is on by default from 1.30.
kubeVersion: ">=1.30.0-0"
