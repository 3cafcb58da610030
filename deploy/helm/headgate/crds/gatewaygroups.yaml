# Written from api/ by `make generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gatewaygroups.headgate.io
spec:
  group: headgate.io
  names:
    categories:
      - headgate
    kind: GatewayGroup
    plural: gatewaygroups
    singular: gatewaygroup
  scope: Namespaced
  versions:
    - additionalPrinterColumns:
        - jsonPath: .status.conditions[?(@.type=="Accepted")].status
          name: Accepted
          type: string
        - jsonPath: .status.conditions[?(@.type=="ResolvedRefs")].status
          name: Resolved
          type: string
        - jsonPath: .metadata.creationTimestamp
          name: Age
          type: date
        - jsonPath: .status.conditions[?(@.type=="Accepted")].message
          name: Message
          priority: 1
          type: string
      name: v1alpha1
      schema:
        openAPIV3Schema:
          description: Gateways that share one configuration.
          properties:
            spec:
              description: Gateways that share one configuration.
              properties:
                admin:
                  description: 'Where each gateway serves metrics, health and the operator''s commands. Left out: on loopback.'
                  nullable: true
                  properties:
                    bind:
                      description: 'The IP address and port. It has no TLS. Left out: `127.0.0.1:9644`, if that is free.'
                      nullable: true
                      type: string
                    socket:
                      description: 'The path, of up to 107 bytes, of a Unix socket that only the gateway''s user can open. Commands over it need no token. Left out: one under `/tmp/headgate-UID`.'
                      nullable: true
                      type: string
                    token:
                      description: 'The token that commands must bring to change something over TCP. Left out: only the socket takes those.'
                      nullable: true
                      properties:
                        secretKeyRef:
                          description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                          properties:
                            key:
                              description: The key in its data.
                              minLength: 1
                              pattern: ^[A-Za-z0-9._-]{1,253}$
                              type: string
                            name:
                              description: The Secret's name.
                              minLength: 1
                              pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                              type: string
                          required:
                            - name
                            - key
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                        - secretKeyRef
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                audit:
                  description: 'The audit log that each gateway keeps. Left out: none.'
                  nullable: true
                  properties:
                    file:
                      description: The file that JSON lines are appended to.
                      type: string
                  required:
                    - file
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                ledger:
                  description: 'Makes quotas, `perSubLimit` and locks hold across the whole group. Left out: each gateway counts by itself.'
                  nullable: true
                  properties:
                    expectedGateways:
                      description: 'The fewest gateways that share the limits, for one that has never reached the ledger. Left out: as many as a control plane or the placement''s health checks show, or else `1`.'
                      maximum: 4294967295
                      minimum: 0
                      nullable: true
                      type: integer
                    password:
                      description: 'That user''s password. It is also the key that seals what the ledger is told of sign-ins. Left out: none.'
                      nullable: true
                      properties:
                        secretKeyRef:
                          description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                          properties:
                            key:
                              description: The key in its data.
                              minLength: 1
                              pattern: ^[A-Za-z0-9._-]{1,253}$
                              type: string
                            name:
                              description: The Secret's name.
                              minLength: 1
                              pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                              type: string
                          required:
                            - name
                            - key
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                        - secretKeyRef
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    plaintext:
                      description: 'Turns TLS off beyond loopback. Left out: `false`.'
                      nullable: true
                      type: boolean
                    tls:
                      description: 'The authorities to trust, and a certificate for mutual TLS. Left out: plaintext on loopback, and beyond it TLS under the system''s authorities.'
                      nullable: true
                      properties:
                        ca:
                          description: 'The authorities that sign their certificates, in PEM. Left out: the system''s, or `SSL_CERT_FILE`.'
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                              properties:
                                key:
                                  description: The key in its data.
                                  minLength: 1
                                  pattern: ^[A-Za-z0-9._-]{1,253}$
                                  type: string
                                name:
                                  description: The Secret's name.
                                  minLength: 1
                                  pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                  type: string
                              required:
                                - name
                                - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                            - secretKeyRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        cert:
                          description: 'The gateway''s certificate chain for mutual TLS, in PEM. It needs `key`. Left out: none is shown.'
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                              properties:
                                key:
                                  description: The key in its data.
                                  minLength: 1
                                  pattern: ^[A-Za-z0-9._-]{1,253}$
                                  type: string
                                name:
                                  description: The Secret's name.
                                  minLength: 1
                                  pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                  type: string
                              required:
                                - name
                                - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                            - secretKeyRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        key:
                          description: The private key of `cert`, in PEM. Required with `cert`.
                          nullable: true
                          properties:
                            secretKeyRef:
                              description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                              properties:
                                key:
                                  description: The key in its data.
                                  minLength: 1
                                  pattern: ^[A-Za-z0-9._-]{1,253}$
                                  type: string
                                name:
                                  description: The Secret's name.
                                  minLength: 1
                                  pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                  type: string
                              required:
                                - name
                                - key
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                            - secretKeyRef
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    username:
                      description: 'The gateways'' user there. It needs `password`. Left out: the default user.'
                      nullable: true
                      type: string
                    valkey:
                      description: The server, or some nodes of a Valkey Cluster, each as `host:port`.
                      items:
                        type: string
                      minItems: 1
                      type: array
                  required:
                    - valkey
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                listeners:
                  additionalProperties:
                    allOf:
                      - oneOf:
                          - required:
                              - ports
                          - required:
                              - sni
                          - required:
                              - sidecar
                    description: One front door of a group.
                    nullable: true
                    properties:
                      bind:
                        description: The IP address and port to bind. Clients bootstrap here. `0.0.0.0` is every IPv4 address, and `"[::]"` every address.
                        minLength: 1
                        type: string
                      cluster:
                        description: The name of the cluster behind it.
                        minLength: 1
                        type: string
                      plaintext:
                        description: 'Allows a listener with no TLS to bind an address beyond loopback. Left out: that is refused.'
                        nullable: true
                        type: boolean
                      ports:
                        description: One port for each broker.
                        nullable: true
                        properties:
                          advertisedFirst:
                            description: 'The port that clients are told for the lowest broker id, where a proxy in front changes it. Left out: `first`.'
                            maximum: 4294967295
                            minimum: 0
                            nullable: true
                            type: integer
                          brokerIds:
                            description: 'The broker ids that get a port: a range of at most 1,024 such as `1-12`, or one id.'
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          first:
                            description: The port bound for the lowest broker id. The other ids follow in order.
                            maximum: 4294967295
                            minimum: 1
                            type: integer
                          host:
                            description: The host that clients are told to dial. With a placement it holds `{zone}`, or is `{gateway}`, the host of one of the zone's gateways.
                            minLength: 1
                            type: string
                        required:
                          - host
                          - first
                          - brokerIds
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      proxyProtocol:
                        description: 'The TCP proxies that may say who their client is. Left out: none.'
                        nullable: true
                        properties:
                          trusted:
                            description: The addresses or CIDR ranges of the proxies. Any other peer that sends a header is closed.
                            items:
                              type: string
                            minItems: 1
                            type: array
                        required:
                          - trusted
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      security:
                        description: 'Restrictions that override the group''s, field by field. Left out: the group''s.'
                        nullable: true
                        properties:
                          authentication:
                            description: Failed sign-ins.
                            nullable: true
                            properties:
                              lockoutPeriod:
                                description: 'How many seconds a lock lasts. With -1 or 0 nothing locks, and a `maxRetries` gives a warning. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              maxRetries:
                                description: 'Consecutive failed sign-ins that are allowed. One more locks the username. -1 never locks. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              retryBackoffMs:
                                description: 'What each consecutive failure adds to the wait for an answer. Left out: 0.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          broker:
                            description: What one subscription can pile up in the brokers.
                            nullable: true
                            properties:
                              maxConsumerGroups:
                                description: 'Consumer groups that it may use within a day. -1 is no limit. Left out: 5000.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              maxTransactionTimeoutMs:
                                description: 'The longest timeout that a transaction may have. While one is open, every read_committed consumer of its partitions waits. Left out: 300000.'
                                maximum: 2147483647
                                minimum: 1
                                nullable: true
                                type: integer
                              maxTransactionalIds:
                                description: 'Transactional ids that it may use within a day. -1 is no limit. Left out: 5000.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              producerIdsPerMinute:
                                description: 'New producer ids that it may bring in a minute, once it has used ten minutes'' worth. -1 is no limit. Left out: 300.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              segmentMs:
                                description: 'The shortest `segment.ms` of the source topics, by which `logSegments` is counted. Left out: 604800000.'
                                maximum: 1099511627776
                                minimum: 1000
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          budget:
                            description: What one subscription may cost the brokers and each gateway.
                            nullable: true
                            properties:
                              answerMemoryBytes:
                                description: 'The gateway''s memory for answers that clients have yet to read. -1 is no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerConnections:
                                description: 'Connections to one broker, with those that it keeps for a client that has left. -1 is no limit. Left out: 10000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerWorkMsPerSecond:
                                description: 'Milliseconds of one broker''s time in each second, for requests that move no records. -1 is no limit. Left out: 100.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              gatewayWorkMsPerSecond:
                                description: 'Milliseconds of the gateway''s own time in each second, for the same requests. -1 is no limit. Left out: 100.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              idleFetchesPerSecond:
                                description: 'Fetches in a second that wait at one broker and get no records. -1 is no limit. Left out: 1200.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightBytes:
                                description: 'Memory that one broker allocates for requests that it has yet to answer. -1 is no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightRecords:
                                description: 'Records in writes that one broker has yet to answer. One Produce can have no more. -1 is no limit. Left out: 250000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              logSegments:
                                description: 'Log segments that old or future timestamps can have started on one broker within a week. -1 is no limit. Left out: 4000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              producerStates:
                                description: 'Pairs of a producer id and a partition that one broker has been sent within a day. -1 is no limit. Left out: 200000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              requestMemoryBytes:
                                description: 'The gateway''s memory for requests that it keeps until they are whole. -1 is no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              shareSessions:
                                description: 'Share sessions at one broker. -1 is no limit. Left out: 1000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytes:
                                description: 'Memory in which brokers keep committed offsets, members of groups and transactional ids. -1 is no limit. Left out: 33554432.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytesPerSecond:
                                description: 'Bytes in a second that commits, rebalances and transactions add to Kafka''s internal topics. -1 is no limit. Left out: 1048576.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              waitingRequestBytes:
                                description: 'The gateway''s memory for what it has read of requests that have to wait. -1 is no limit. Left out: 50331648.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          connection:
                            description: Opening and closing connections.
                            nullable: true
                            properties:
                              churnBudget:
                                description: 'Short-lived connections that one subscription and address may make before its sign-ins wait. -1 is no limit. Left out: 30.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              closeDelayMs:
                                description: 'How long the gateway holds its side open after a client''s fault, or after a client ends a short-lived connection. Left out: 8000.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                              closeJitterMs:
                                description: 'The most that is added to that delay, uniformly at random. Left out: 4000.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                              perAddressLimit:
                                description: 'Open connections of one subscription from one address. -1 is no limit. Left out: 4096.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              perSubLimit:
                                description: 'Open connections of one subscription. -1 is no limit. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              totalLimit:
                                description: 'Authenticated connections of one gateway, which subscriptions share fairly. -1 is as many as its open-file limit leaves room for. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              unauthenticatedBrokerLimit:
                                description: 'Broker connections of clients that have yet to authenticate, under `signIn: broker`. -1 is no limit. Left out: 512.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          request:
                            description: Single requests.
                            nullable: true
                            properties:
                              inspectOneIn:
                                description: 'One produced batch in so many has its records compared with its header. With 1 all have, and with -1 none. Left out: 256.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxExpandedBytes:
                                description: 'The size to which a compressed batch may always expand. A large one may reach 24 times its own size, up to 64 MiB. -1 is no limit. Left out: 16777216.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 1048575
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxSizeBytes:
                                description: 'The largest request. -1 is Kafka''s own 100 MiB. Left out: -1.'
                                maximum: 104857600
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxWaitMs:
                                description: 'The longest that a broker may wait before it answers a fetch. A longer `max_wait_ms` is lowered. -1 is no limit. Left out: 10000.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          totalBudget:
                            description: What all of one gateway's subscriptions may cost together. They share each amount fairly.
                            nullable: true
                            properties:
                              answerMemoryBytes:
                                description: 'The gateway''s memory for answers that clients have yet to read. -1 is no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerConnections:
                                description: 'Connections to one broker, with those that it keeps for a client that has left. -1 is no limit. Left out: 12000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerWorkMsPerSecond:
                                description: 'Milliseconds of one broker''s time in each second, for requests that move no records. -1 is no limit. Left out: 120.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              gatewayWorkMsPerSecond:
                                description: 'Milliseconds of the gateway''s own time in each second and for each worker, for the same requests. -1 is no limit. Left out: 200.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              idleFetchesPerSecond:
                                description: 'Fetches in a second that wait at one broker and get no records. -1 is no limit. Left out: 1500.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightBytes:
                                description: 'Memory that one broker allocates for requests that it has yet to answer. -1 is no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightRecords:
                                description: 'Records in writes that one broker has yet to answer. -1 is no limit. Left out: 300000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              logSegments:
                                description: 'Log segments that old or future timestamps can have started on one broker within a week. -1 is no limit. Left out: 5000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              producerStates:
                                description: 'Pairs of a producer id and a partition that one broker has been sent within a day. -1 is no limit. Left out: 250000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              requestMemoryBytes:
                                description: 'The gateway''s memory for requests that it keeps until they are whole. -1 is no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              shareSessions:
                                description: 'Share sessions at one broker. -1 is no limit. Left out: 1500.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytes:
                                description: 'Memory in which brokers keep committed offsets, members of groups and transactional ids. -1 is no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytesPerSecond:
                                description: 'Bytes in a second that commits, rebalances and transactions add to Kafka''s internal topics. -1 is no limit. Left out: 2097152.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              waitingRequestBytes:
                                description: 'The gateway''s memory for what it has read of requests that have to wait. -1 is no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sidecar:
                        description: One gateway beside each broker.
                        nullable: true
                        properties:
                          broker:
                            description: That broker, as IP address and port.
                            minLength: 1
                            type: string
                          brokers:
                            description: The host:port of each broker's gateway. {host} is the broker's own advertised host, and {id} its id.
                            minLength: 1
                            type: string
                        required:
                          - broker
                          - brokers
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      signIn:
                        description: 'Who checks clients: `gateway`, `broker` or `none`. Left out: `gateway`.'
                        nullable: true
                        type: string
                      sni:
                        description: One TLS server name for each broker. It needs `tls`.
                        nullable: true
                        properties:
                          brokers:
                            description: The host:port that clients are told to dial. The host holds `{id}`, the broker's id. With a placement it holds `{zone}` too, which is otherwise `default`.
                            minLength: 1
                            type: string
                        required:
                          - brokers
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      subscription:
                        description: 'The subscription of every client. Required with `signIn: broker` or `none`.'
                        nullable: true
                        type: string
                      tls:
                        description: 'TLS 1.2 and 1.3 towards clients. Left out: plaintext.'
                        nullable: true
                        properties:
                          cert:
                            description: The listener's certificate, then any intermediates, in PEM. It should cover every host that clients dial.
                            properties:
                              secretKeyRef:
                                description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                                properties:
                                  key:
                                    description: The key in its data.
                                    minLength: 1
                                    pattern: ^[A-Za-z0-9._-]{1,253}$
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    minLength: 1
                                    pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                    type: string
                                required:
                                  - name
                                  - key
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                              - secretKeyRef
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          clientCa:
                            description: 'Authorities, in PEM. Clients must present a certificate under one of them. It signs them in only if a credential names it. Left out: none is asked for.'
                            nullable: true
                            properties:
                              secretKeyRef:
                                description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                                properties:
                                  key:
                                    description: The key in its data.
                                    minLength: 1
                                    pattern: ^[A-Za-z0-9._-]{1,253}$
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    minLength: 1
                                    pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                    type: string
                                required:
                                  - name
                                  - key
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                              - secretKeyRef
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          key:
                            description: The private key of `cert`, in PEM and not encrypted.
                            properties:
                              secretKeyRef:
                                description: 'A key of a Secret in the resource''s own namespace. The Secret needs the label `headgate.io/secret: "true"`.'
                                properties:
                                  key:
                                    description: The key in its data.
                                    minLength: 1
                                    pattern: ^[A-Za-z0-9._-]{1,253}$
                                    type: string
                                  name:
                                    description: The Secret's name.
                                    minLength: 1
                                    pattern: ^[a-z0-9][a-z0-9.-]{0,252}$
                                    type: string
                                required:
                                  - name
                                  - key
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                            required:
                              - secretKeyRef
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        required:
                          - cert
                          - key
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                      - cluster
                      - bind
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  description: The group's front doors, by name. Every gateway of the group binds all of them.
                  minProperties: 1
                  type: object
                name:
                  description: 'Its name in the configuration, where that cannot be an object''s name. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                placement:
                  description: 'The zones that its gateways and brokers are in. Left out: any gateway is named for any broker.'
                  nullable: true
                  properties:
                    brokerSilenceMs:
                      description: 'How long a broker''s host may take none of what it is sent before its clients'' connections are closed. Left out: 10000.'
                      nullable: true
                      type: integer
                    enforce:
                      description: 'Refuses a configuration with fewer than `minZones` zones that are not drained. Traffic never stops for it. Left out: a warning.'
                      nullable: true
                      type: boolean
                    healthBind:
                      description: 'The IP address and port at which gateways check each other''s health. Left out: port 9643, on the address of the group''s first listener by name.'
                      nullable: true
                      type: string
                    holdDownMs:
                      description: 'How long a zone''s gateways must have been back before its brokers return to them. Left out: 60000.'
                      nullable: true
                      type: integer
                    minZones:
                      description: 'How many zones should have gateways in service. Left out: 2.'
                      nullable: true
                      type: integer
                    moveBackMs:
                      description: 'The time over which connections that cross zones needlessly are then closed, each between two requests. Left out: 30000.'
                      nullable: true
                      type: integer
                    zones:
                      additionalProperties:
                        description: One availability zone.
                        nullable: true
                        properties:
                          drained:
                            description: 'Moves its brokers to their standbys, as if its gateways were gone. Left out: `false`.'
                            nullable: true
                            type: boolean
                          gateways:
                            description: 'The host names or IP addresses of its gateways. One name may lead to several. Left out: those that join a control plane.'
                            items:
                              type: string
                            nullable: true
                            type: array
                          location:
                            description: 'Its place in the tree, as `/region/zone`. Standbys in the same region come first. Left out: `/default/` and its name.'
                            nullable: true
                            type: string
                          racks:
                            description: 'The values of `broker.rack` in this zone. Left out: its name.'
                            items:
                              type: string
                            nullable: true
                            type: array
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      description: 'The zones, by the name that `{zone}` stands for: a DNS label in lower case.'
                      minProperties: 1
                      type: object
                  required:
                    - zones
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                security:
                  description: 'The restrictions on clients, for all of its listeners. Left out: the defaults.'
                  nullable: true
                  properties:
                    authentication:
                      description: Failed sign-ins.
                      nullable: true
                      properties:
                        lockoutPeriod:
                          description: 'How many seconds a lock lasts. With -1 or 0 nothing locks, and a `maxRetries` gives a warning. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        maxRetries:
                          description: 'Consecutive failed sign-ins that are allowed. One more locks the username. -1 never locks. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        retryBackoffMs:
                          description: 'What each consecutive failure adds to the wait for an answer. Left out: 0.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    broker:
                      description: What one subscription can pile up in the brokers.
                      nullable: true
                      properties:
                        maxConsumerGroups:
                          description: 'Consumer groups that it may use within a day. -1 is no limit. Left out: 5000.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        maxTransactionTimeoutMs:
                          description: 'The longest timeout that a transaction may have. While one is open, every read_committed consumer of its partitions waits. Left out: 300000.'
                          maximum: 2147483647
                          minimum: 1
                          nullable: true
                          type: integer
                        maxTransactionalIds:
                          description: 'Transactional ids that it may use within a day. -1 is no limit. Left out: 5000.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        producerIdsPerMinute:
                          description: 'New producer ids that it may bring in a minute, once it has used ten minutes'' worth. -1 is no limit. Left out: 300.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        segmentMs:
                          description: 'The shortest `segment.ms` of the source topics, by which `logSegments` is counted. Left out: 604800000.'
                          maximum: 1099511627776
                          minimum: 1000
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    budget:
                      description: What one subscription may cost the brokers and each gateway.
                      nullable: true
                      properties:
                        answerMemoryBytes:
                          description: 'The gateway''s memory for answers that clients have yet to read. -1 is no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerConnections:
                          description: 'Connections to one broker, with those that it keeps for a client that has left. -1 is no limit. Left out: 10000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerWorkMsPerSecond:
                          description: 'Milliseconds of one broker''s time in each second, for requests that move no records. -1 is no limit. Left out: 100.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        gatewayWorkMsPerSecond:
                          description: 'Milliseconds of the gateway''s own time in each second, for the same requests. -1 is no limit. Left out: 100.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        idleFetchesPerSecond:
                          description: 'Fetches in a second that wait at one broker and get no records. -1 is no limit. Left out: 1200.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightBytes:
                          description: 'Memory that one broker allocates for requests that it has yet to answer. -1 is no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightRecords:
                          description: 'Records in writes that one broker has yet to answer. One Produce can have no more. -1 is no limit. Left out: 250000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        logSegments:
                          description: 'Log segments that old or future timestamps can have started on one broker within a week. -1 is no limit. Left out: 4000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        producerStates:
                          description: 'Pairs of a producer id and a partition that one broker has been sent within a day. -1 is no limit. Left out: 200000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        requestMemoryBytes:
                          description: 'The gateway''s memory for requests that it keeps until they are whole. -1 is no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        shareSessions:
                          description: 'Share sessions at one broker. -1 is no limit. Left out: 1000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytes:
                          description: 'Memory in which brokers keep committed offsets, members of groups and transactional ids. -1 is no limit. Left out: 33554432.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytesPerSecond:
                          description: 'Bytes in a second that commits, rebalances and transactions add to Kafka''s internal topics. -1 is no limit. Left out: 1048576.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        waitingRequestBytes:
                          description: 'The gateway''s memory for what it has read of requests that have to wait. -1 is no limit. Left out: 50331648.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    connection:
                      description: Opening and closing connections.
                      nullable: true
                      properties:
                        churnBudget:
                          description: 'Short-lived connections that one subscription and address may make before its sign-ins wait. -1 is no limit. Left out: 30.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        closeDelayMs:
                          description: 'How long the gateway holds its side open after a client''s fault, or after a client ends a short-lived connection. Left out: 8000.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                        closeJitterMs:
                          description: 'The most that is added to that delay, uniformly at random. Left out: 4000.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                        perAddressLimit:
                          description: 'Open connections of one subscription from one address. -1 is no limit. Left out: 4096.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        perSubLimit:
                          description: 'Open connections of one subscription. -1 is no limit. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        totalLimit:
                          description: 'Authenticated connections of one gateway, which subscriptions share fairly. -1 is as many as its open-file limit leaves room for. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        unauthenticatedBrokerLimit:
                          description: 'Broker connections of clients that have yet to authenticate, under `signIn: broker`. -1 is no limit. Left out: 512.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    request:
                      description: Single requests.
                      nullable: true
                      properties:
                        inspectOneIn:
                          description: 'One produced batch in so many has its records compared with its header. With 1 all have, and with -1 none. Left out: 256.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        maxExpandedBytes:
                          description: 'The size to which a compressed batch may always expand. A large one may reach 24 times its own size, up to 64 MiB. -1 is no limit. Left out: 16777216.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 1048575
                            minimum: 0
                          nullable: true
                          type: integer
                        maxSizeBytes:
                          description: 'The largest request. -1 is Kafka''s own 100 MiB. Left out: -1.'
                          maximum: 104857600
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        maxWaitMs:
                          description: 'The longest that a broker may wait before it answers a fetch. A longer `max_wait_ms` is lowered. -1 is no limit. Left out: 10000.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    totalBudget:
                      description: What all of one gateway's subscriptions may cost together. They share each amount fairly.
                      nullable: true
                      properties:
                        answerMemoryBytes:
                          description: 'The gateway''s memory for answers that clients have yet to read. -1 is no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerConnections:
                          description: 'Connections to one broker, with those that it keeps for a client that has left. -1 is no limit. Left out: 12000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerWorkMsPerSecond:
                          description: 'Milliseconds of one broker''s time in each second, for requests that move no records. -1 is no limit. Left out: 120.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        gatewayWorkMsPerSecond:
                          description: 'Milliseconds of the gateway''s own time in each second and for each worker, for the same requests. -1 is no limit. Left out: 200.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        idleFetchesPerSecond:
                          description: 'Fetches in a second that wait at one broker and get no records. -1 is no limit. Left out: 1500.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightBytes:
                          description: 'Memory that one broker allocates for requests that it has yet to answer. -1 is no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightRecords:
                          description: 'Records in writes that one broker has yet to answer. -1 is no limit. Left out: 300000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        logSegments:
                          description: 'Log segments that old or future timestamps can have started on one broker within a week. -1 is no limit. Left out: 5000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        producerStates:
                          description: 'Pairs of a producer id and a partition that one broker has been sent within a day. -1 is no limit. Left out: 250000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        requestMemoryBytes:
                          description: 'The gateway''s memory for requests that it keeps until they are whole. -1 is no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        shareSessions:
                          description: 'Share sessions at one broker. -1 is no limit. Left out: 1500.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytes:
                          description: 'Memory in which brokers keep committed offsets, members of groups and transactional ids. -1 is no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytesPerSecond:
                          description: 'Bytes in a second that commits, rebalances and transactions add to Kafka''s internal topics. -1 is no limit. Left out: 2097152.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        waitingRequestBytes:
                          description: 'The gateway''s memory for what it has read of requests that have to wait. -1 is no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              required:
                - listeners
              type: object
              x-kubernetes-preserve-unknown-fields: true
            status:
              description: What the control planes make of the resource.
              properties:
                conditions:
                  description: Accepted and ResolvedRefs.
                  items:
                    properties:
                      lastTransitionTime:
                        format: date-time
                        type: string
                      message:
                        type: string
                      observedGeneration:
                        type: integer
                      reason:
                        type: string
                      status:
                        type: string
                      type:
                        type: string
                    required:
                      - type
                      - status
                    type: object
                  type: array
                  x-kubernetes-list-map-keys:
                    - type
                  x-kubernetes-list-type: map
                holds:
                  description: The name, credentials and kept ids that no other resource can take from this one.
                  items:
                    type: string
                  type: array
                lastAccepted:
                  description: The last spec without a mistake. It is served while the spec has one.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lastAcceptedGeneration:
                  description: The generation of lastAccepted.
                  type: integer
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                warnings:
                  description: What is allowed but probably not meant.
                  items:
                    type: string
                  type: array
              type: object
          required:
            - spec
          type: object
      served: true
      storage: true
      subresources:
        status: {}
