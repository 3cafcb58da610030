apiVersion: v2
name: headgate
description: A Kafka gateway's control plane, and groups of gateways spread over zones
type: application
version: 0.1.1-dev
appVersion: 0.1.1-dev
# A preStop hook that sleeps is on by default from 1.30.
kubeVersion: ">=1.30.0-0"
