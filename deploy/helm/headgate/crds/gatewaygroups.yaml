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
                  description: 'Where each gateway serves metrics, health checks and the operator''s commands. Left out: on loopback.'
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
                      description: 'The token that a command over TCP needs in order to change anything. Left out: such commands are accepted only over the socket.'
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
                  description: 'The audit log that each gateway writes. Left out: none.'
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
                  description: 'Enforces quotas, `perSubLimit` and lockouts across the whole group. Left out: each gateway enforces them separately.'
                  nullable: true
                  properties:
                    expectedGateways:
                      description: 'The minimum number of gateways that share the limits, as assumed by a gateway that has never reached the ledger. Left out: the number that a control plane or the placement''s health checks report, or else `1`.'
                      maximum: 4294967295
                      minimum: 0
                      nullable: true
                      type: integer
                    password:
                      description: 'That user''s password. It is also the key that protects the authentication data in the ledger. Left out: none.'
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
                      description: 'Turns TLS off for a server that is not on loopback. Left out: `false`.'
                      nullable: true
                      type: boolean
                    tls:
                      description: 'The certificate authorities to trust, and a certificate for mutual TLS. Left out: plaintext on loopback, and otherwise TLS with the system''s authorities.'
                      nullable: true
                      properties:
                        ca:
                          description: 'The certificate authorities that sign the servers'' certificates, in PEM. Left out: the system''s, or those in `SSL_CERT_FILE`.'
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
                          description: 'The gateway''s certificate chain for mutual TLS, in PEM. It needs `key`. Left out: no client certificate.'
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
                      description: 'The user as which the gateways authenticate. It needs `password`. Left out: the default user.'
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
                    description: An address at which a group's gateways accept clients for one cluster.
                    nullable: true
                    properties:
                      bind:
                        description: The IP address and port to bind. Clients bootstrap here. `0.0.0.0` is every IPv4 address, and `"[::]"` every address.
                        minLength: 1
                        type: string
                      cluster:
                        description: The name of the cluster that it leads to.
                        minLength: 1
                        type: string
                      plaintext:
                        description: 'Allows a listener without TLS to bind an address other than loopback. Left out: such a listener is rejected.'
                        nullable: true
                        type: boolean
                      ports:
                        description: One port for each broker.
                        nullable: true
                        properties:
                          advertisedFirst:
                            description: 'The port that is advertised for the lowest broker ID, if a proxy in front of the gateway changes ports. Left out: `first`.'
                            maximum: 4294967295
                            minimum: 0
                            nullable: true
                            type: integer
                          brokerIds:
                            description: 'The broker IDs that get a port: a range of at most 1,024 such as `1-12`, or one ID.'
                            minLength: 1
                            x-kubernetes-int-or-string: true
                          first:
                            description: The port bound for the lowest broker ID. The other IDs follow in order.
                            maximum: 4294967295
                            minimum: 1
                            type: integer
                          host:
                            description: The host that is advertised to clients. With a placement it must contain `{zone}`, or be `{gateway}`, which is replaced by the host of one of the zone's gateways.
                            minLength: 1
                            type: string
                        required:
                          - host
                          - first
                          - brokerIds
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      proxyProtocol:
                        description: 'The TCP proxies that are trusted to report their client''s address. Left out: none.'
                        nullable: true
                        properties:
                          trusted:
                            description: The IP addresses or CIDR ranges of the proxies. If any other peer sends a PROXY header, its connection is closed.
                            items:
                              type: string
                            minItems: 1
                            type: array
                        required:
                          - trusted
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      security:
                        description: 'Limits that override the group''s, field by field. Left out: the group''s.'
                        nullable: true
                        properties:
                          authentication:
                            description: Backoff and lockout after failed authentications.
                            nullable: true
                            properties:
                              lockoutPeriod:
                                description: 'How long a username stays locked, in seconds. With -1 or 0 nothing is locked, and setting `maxRetries` gives a warning. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              maxRetries:
                                description: 'How many consecutive failed authentications are allowed. One more locks the username. -1 means that it is never locked. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              retryBackoffMs:
                                description: 'How much each consecutive failure adds to the delay before the gateway responds. Left out: 0.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          broker:
                            description: Limits on the state that one subscription can create in the brokers.
                            nullable: true
                            properties:
                              maxConsumerGroups:
                                description: 'How many consumer groups a subscription may use within a day. -1 means no limit. Left out: 5000.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              maxTransactionTimeoutMs:
                                description: 'The maximum transaction timeout. While a transaction is open, every read_committed consumer of its partitions waits. Left out: 300000.'
                                maximum: 2147483647
                                minimum: 1
                                nullable: true
                                type: integer
                              maxTransactionalIds:
                                description: 'How many transactional IDs a subscription may use within a day. -1 means no limit. Left out: 5000.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              producerIdsPerMinute:
                                description: 'How many new producer IDs a subscription may use per minute, after a burst of ten times as many. -1 means no limit. Left out: 300.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              segmentMs:
                                description: 'The shortest `segment.ms` of the source topics. It is used to count `logSegments`. Left out: 604800000.'
                                maximum: 1099511627776
                                minimum: 1000
                                nullable: true
                                type: integer
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          budget:
                            description: The resources that one subscription may use on the brokers and on each gateway.
                            nullable: true
                            properties:
                              answerMemoryBytes:
                                description: 'The gateway''s memory for responses that clients have not read yet. -1 means no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerConnections:
                                description: 'Connections to one broker, including those that the broker still has open for a client that has disconnected. -1 means no limit. Left out: 10000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerWorkMsPerSecond:
                                description: 'Milliseconds of one broker''s time per second, for requests that carry no records. -1 means no limit. Left out: 100.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              gatewayWorkMsPerSecond:
                                description: 'Milliseconds of the gateway''s own time per second, for requests that carry no records. -1 means no limit. Left out: 100.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              idleFetchesPerSecond:
                                description: 'Fetches per second that wait at one broker and return no records. -1 means no limit. Left out: 1200.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightBytes:
                                description: 'The memory that one broker allocates for requests that it has not answered yet. -1 means no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightRecords:
                                description: 'Records in produce requests that one broker has not answered yet. It also limits a single request. -1 means no limit. Left out: 250000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              logSegments:
                                description: 'The log segments that records with old or future timestamps may have started on one broker within a week. -1 means no limit. Left out: 4000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              producerStates:
                                description: 'Pairs of a producer ID and a partition that one broker has been sent within a day. -1 means no limit. Left out: 200000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              requestMemoryBytes:
                                description: 'The gateway''s memory for requests that it buffers until they are complete. -1 means no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              shareSessions:
                                description: 'Share sessions at one broker. -1 means no limit. Left out: 1000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytes:
                                description: 'The brokers'' memory for committed offsets, consumer group members and transactional IDs. -1 means no limit. Left out: 33554432.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytesPerSecond:
                                description: 'Bytes per second that commits, rebalances and transactions add to Kafka''s internal topics. -1 means no limit. Left out: 1048576.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              waitingRequestBytes:
                                description: 'The gateway''s memory for the bytes that it has already read of requests that are waiting. -1 means no limit. Left out: 50331648.'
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
                            description: Limits on opening and closing connections.
                            nullable: true
                            properties:
                              churnBudget:
                                description: 'How many short-lived connections one subscription may make from one address before its authentications are delayed. -1 means no limit. Left out: 30.'
                                maximum: 2147483647
                                minimum: -1
                                nullable: true
                                type: integer
                              closeDelayMs:
                                description: 'How long the gateway keeps its side of a connection open after a client''s error, or after a client closes a short-lived connection. Left out: 8000.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                              closeJitterMs:
                                description: 'The maximum random time that is added to that delay. It is uniformly distributed. Left out: 4000.'
                                maximum: 600000
                                minimum: 0
                                nullable: true
                                type: integer
                              perAddressLimit:
                                description: 'The maximum number of open connections of one subscription from one IP address. -1 means no limit. Left out: 4096.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              perSubLimit:
                                description: 'The maximum number of open connections of one subscription. -1 means no limit. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              totalLimit:
                                description: 'The maximum number of authenticated connections of one gateway, which subscriptions share fairly. -1 means as many as its open-file limit allows. Left out: -1.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              unauthenticatedBrokerLimit:
                                description: 'With `signIn: broker`, the maximum number of broker connections for clients that have not authenticated yet. -1 means no limit. Left out: 512.'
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
                            description: Limits on each request.
                            nullable: true
                            properties:
                              inspectOneIn:
                                description: 'The gateway verifies the records of one in this many produced batches against the batch header. 1 means every batch, and -1 none. Left out: 256.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxExpandedBytes:
                                description: 'The size to which any compressed batch may decompress. A large batch may reach 24 times its compressed size, up to 64 MiB. -1 is no limit. Left out: 16777216.'
                                maximum: 2147483647
                                minimum: -1
                                not:
                                  maximum: 1048575
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxSizeBytes:
                                description: 'The maximum size of a request. -1 means Kafka''s own limit of 100 MiB. Left out: -1.'
                                maximum: 104857600
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              maxWaitMs:
                                description: 'The longest that a broker may wait before it answers a fetch. A longer `max_wait_ms` is lowered. -1 means no limit. Left out: 10000.'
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
                            description: The resources that all subscriptions of one gateway may use together. They share each amount fairly.
                            nullable: true
                            properties:
                              answerMemoryBytes:
                                description: 'The gateway''s memory for responses that clients have not read yet. -1 means no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerConnections:
                                description: 'Connections to one broker, including those that the broker still has open for a client that has disconnected. -1 means no limit. Left out: 12000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              brokerWorkMsPerSecond:
                                description: 'Milliseconds of one broker''s time per second, for requests that carry no records. -1 means no limit. Left out: 120.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              gatewayWorkMsPerSecond:
                                description: 'Milliseconds of the gateway''s own time per second and per worker, for requests that carry no records. -1 means no limit. Left out: 200.'
                                maximum: 1099511
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              idleFetchesPerSecond:
                                description: 'Fetches per second that wait at one broker and return no records. -1 means no limit. Left out: 1500.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightBytes:
                                description: 'The memory that one broker allocates for requests that it has not answered yet. -1 means no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              inFlightRecords:
                                description: 'Records in produce requests that one broker has not answered yet. -1 means no limit. Left out: 300000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              logSegments:
                                description: 'The log segments that records with old or future timestamps may have started on one broker within a week. -1 means no limit. Left out: 5000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              producerStates:
                                description: 'Pairs of a producer ID and a partition that one broker has been sent within a day. -1 means no limit. Left out: 250000.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              requestMemoryBytes:
                                description: 'The gateway''s memory for requests that it buffers until they are complete. -1 means no limit. Left out: 134217728.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              shareSessions:
                                description: 'Share sessions at one broker. -1 means no limit. Left out: 1500.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytes:
                                description: 'The brokers'' memory for committed offsets, consumer group members and transactional IDs. -1 means no limit. Left out: 67108864.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              stateBytesPerSecond:
                                description: 'Bytes per second that commits, rebalances and transactions add to Kafka''s internal topics. -1 means no limit. Left out: 2097152.'
                                maximum: 1099511627776
                                minimum: -1
                                not:
                                  maximum: 0
                                  minimum: 0
                                nullable: true
                                type: integer
                              waitingRequestBytes:
                                description: 'The gateway''s memory for the bytes that it has already read of requests that are waiting. -1 means no limit. Left out: 67108864.'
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
                        description: One gateway next to each broker.
                        nullable: true
                        properties:
                          broker:
                            description: That broker, as IP address and port.
                            minLength: 1
                            type: string
                          brokers:
                            description: The host:port of each broker's gateway. `{host}` is the broker's own advertised host, and `{id}` is its ID.
                            minLength: 1
                            type: string
                        required:
                          - broker
                          - brokers
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      signIn:
                        description: 'Where clients are authenticated: `gateway`, `broker` or `none`. Left out: `gateway`.'
                        nullable: true
                        type: string
                      sni:
                        description: One TLS server name for each broker. It needs `tls`.
                        nullable: true
                        properties:
                          brokers:
                            description: The host:port that is advertised to clients. The host must contain `{id}`, the broker's ID. With a placement it must also contain `{zone}`, which is `default` without one.
                            minLength: 1
                            type: string
                        required:
                          - brokers
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      subscription:
                        description: 'The subscription that all of the listener''s clients use. Required with `signIn: broker` or `none`.'
                        nullable: true
                        type: string
                      tls:
                        description: 'TLS 1.2 and 1.3 for client connections. Left out: plaintext.'
                        nullable: true
                        properties:
                          cert:
                            description: The listener's certificate, followed by any intermediates, in PEM. It should cover every host name that clients connect to.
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
                            description: 'Certificate authorities for mutual TLS, in PEM. Clients must present a certificate that one of them has signed. The certificate authenticates a client only if a credential names it. Left out: no client certificate is requested.'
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
                  description: The group's listeners, by name. Every gateway of the group binds all of them.
                  minProperties: 1
                  type: object
                name:
                  description: 'Its name in the configuration, for a name that Kubernetes does not allow for an object. Only in the control plane''s namespace. Left out: the object''s name.'
                  nullable: true
                  type: string
                placement:
                  description: 'The availability zones of the group''s gateways and brokers. Left out: any gateway may be advertised for any broker.'
                  nullable: true
                  properties:
                    brokerSilenceMs:
                      description: 'How long a broker''s host may accept none of the data sent to it before its clients'' connections are closed. Left out: 10000.'
                      nullable: true
                      type: integer
                    enforce:
                      description: 'Rejects a configuration with fewer than `minZones` zones that are not drained. It never stops traffic. Left out: such a configuration only gives a warning.'
                      nullable: true
                      type: boolean
                    healthBind:
                      description: 'The IP address and port at which gateways check each other''s health. Left out: port 9643, on the address of the group''s first listener by name.'
                      nullable: true
                      type: string
                    holdDownMs:
                      description: 'How long a zone''s gateways must be healthy again before its brokers are moved back to them. Left out: 60000.'
                      nullable: true
                      type: integer
                    minZones:
                      description: 'How many zones should have gateways in service. Left out: 2.'
                      nullable: true
                      type: integer
                    moveBackMs:
                      description: 'The period after that over which connections that needlessly cross zones are closed, each between two requests. Left out: 30000.'
                      nullable: true
                      type: integer
                    zones:
                      additionalProperties:
                        description: One availability zone.
                        nullable: true
                        properties:
                          drained:
                            description: 'Moves its brokers to their standby zones, as if its gateways were down. Left out: `false`.'
                            nullable: true
                            type: boolean
                          gateways:
                            description: 'The host names or IP addresses of its gateways. One name may resolve to several. Left out: the gateways that connect to a control plane.'
                            items:
                              type: string
                            nullable: true
                            type: array
                          location:
                            description: 'Its location, as `/region/zone`. Standby zones in the same region are preferred. Left out: `/default/` followed by its name.'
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
                      description: The zones, by name. The name replaces `{zone}` in addresses, so it must be a DNS label in lower case.
                      minProperties: 1
                      type: object
                  required:
                    - zones
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                security:
                  description: 'The limits on clients, for all of the group''s listeners. Left out: the defaults.'
                  nullable: true
                  properties:
                    authentication:
                      description: Backoff and lockout after failed authentications.
                      nullable: true
                      properties:
                        lockoutPeriod:
                          description: 'How long a username stays locked, in seconds. With -1 or 0 nothing is locked, and setting `maxRetries` gives a warning. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        maxRetries:
                          description: 'How many consecutive failed authentications are allowed. One more locks the username. -1 means that it is never locked. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        retryBackoffMs:
                          description: 'How much each consecutive failure adds to the delay before the gateway responds. Left out: 0.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    broker:
                      description: Limits on the state that one subscription can create in the brokers.
                      nullable: true
                      properties:
                        maxConsumerGroups:
                          description: 'How many consumer groups a subscription may use within a day. -1 means no limit. Left out: 5000.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        maxTransactionTimeoutMs:
                          description: 'The maximum transaction timeout. While a transaction is open, every read_committed consumer of its partitions waits. Left out: 300000.'
                          maximum: 2147483647
                          minimum: 1
                          nullable: true
                          type: integer
                        maxTransactionalIds:
                          description: 'How many transactional IDs a subscription may use within a day. -1 means no limit. Left out: 5000.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        producerIdsPerMinute:
                          description: 'How many new producer IDs a subscription may use per minute, after a burst of ten times as many. -1 means no limit. Left out: 300.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        segmentMs:
                          description: 'The shortest `segment.ms` of the source topics. It is used to count `logSegments`. Left out: 604800000.'
                          maximum: 1099511627776
                          minimum: 1000
                          nullable: true
                          type: integer
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    budget:
                      description: The resources that one subscription may use on the brokers and on each gateway.
                      nullable: true
                      properties:
                        answerMemoryBytes:
                          description: 'The gateway''s memory for responses that clients have not read yet. -1 means no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerConnections:
                          description: 'Connections to one broker, including those that the broker still has open for a client that has disconnected. -1 means no limit. Left out: 10000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerWorkMsPerSecond:
                          description: 'Milliseconds of one broker''s time per second, for requests that carry no records. -1 means no limit. Left out: 100.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        gatewayWorkMsPerSecond:
                          description: 'Milliseconds of the gateway''s own time per second, for requests that carry no records. -1 means no limit. Left out: 100.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        idleFetchesPerSecond:
                          description: 'Fetches per second that wait at one broker and return no records. -1 means no limit. Left out: 1200.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightBytes:
                          description: 'The memory that one broker allocates for requests that it has not answered yet. -1 means no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightRecords:
                          description: 'Records in produce requests that one broker has not answered yet. It also limits a single request. -1 means no limit. Left out: 250000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        logSegments:
                          description: 'The log segments that records with old or future timestamps may have started on one broker within a week. -1 means no limit. Left out: 4000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        producerStates:
                          description: 'Pairs of a producer ID and a partition that one broker has been sent within a day. -1 means no limit. Left out: 200000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        requestMemoryBytes:
                          description: 'The gateway''s memory for requests that it buffers until they are complete. -1 means no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        shareSessions:
                          description: 'Share sessions at one broker. -1 means no limit. Left out: 1000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytes:
                          description: 'The brokers'' memory for committed offsets, consumer group members and transactional IDs. -1 means no limit. Left out: 33554432.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytesPerSecond:
                          description: 'Bytes per second that commits, rebalances and transactions add to Kafka''s internal topics. -1 means no limit. Left out: 1048576.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        waitingRequestBytes:
                          description: 'The gateway''s memory for the bytes that it has already read of requests that are waiting. -1 means no limit. Left out: 50331648.'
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
                      description: Limits on opening and closing connections.
                      nullable: true
                      properties:
                        churnBudget:
                          description: 'How many short-lived connections one subscription may make from one address before its authentications are delayed. -1 means no limit. Left out: 30.'
                          maximum: 2147483647
                          minimum: -1
                          nullable: true
                          type: integer
                        closeDelayMs:
                          description: 'How long the gateway keeps its side of a connection open after a client''s error, or after a client closes a short-lived connection. Left out: 8000.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                        closeJitterMs:
                          description: 'The maximum random time that is added to that delay. It is uniformly distributed. Left out: 4000.'
                          maximum: 600000
                          minimum: 0
                          nullable: true
                          type: integer
                        perAddressLimit:
                          description: 'The maximum number of open connections of one subscription from one IP address. -1 means no limit. Left out: 4096.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        perSubLimit:
                          description: 'The maximum number of open connections of one subscription. -1 means no limit. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        totalLimit:
                          description: 'The maximum number of authenticated connections of one gateway, which subscriptions share fairly. -1 means as many as its open-file limit allows. Left out: -1.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        unauthenticatedBrokerLimit:
                          description: 'With `signIn: broker`, the maximum number of broker connections for clients that have not authenticated yet. -1 means no limit. Left out: 512.'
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
                      description: Limits on each request.
                      nullable: true
                      properties:
                        inspectOneIn:
                          description: 'The gateway verifies the records of one in this many produced batches against the batch header. 1 means every batch, and -1 none. Left out: 256.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        maxExpandedBytes:
                          description: 'The size to which any compressed batch may decompress. A large batch may reach 24 times its compressed size, up to 64 MiB. -1 is no limit. Left out: 16777216.'
                          maximum: 2147483647
                          minimum: -1
                          not:
                            maximum: 1048575
                            minimum: 0
                          nullable: true
                          type: integer
                        maxSizeBytes:
                          description: 'The maximum size of a request. -1 means Kafka''s own limit of 100 MiB. Left out: -1.'
                          maximum: 104857600
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        maxWaitMs:
                          description: 'The longest that a broker may wait before it answers a fetch. A longer `max_wait_ms` is lowered. -1 means no limit. Left out: 10000.'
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
                      description: The resources that all subscriptions of one gateway may use together. They share each amount fairly.
                      nullable: true
                      properties:
                        answerMemoryBytes:
                          description: 'The gateway''s memory for responses that clients have not read yet. -1 means no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerConnections:
                          description: 'Connections to one broker, including those that the broker still has open for a client that has disconnected. -1 means no limit. Left out: 12000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        brokerWorkMsPerSecond:
                          description: 'Milliseconds of one broker''s time per second, for requests that carry no records. -1 means no limit. Left out: 120.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        gatewayWorkMsPerSecond:
                          description: 'Milliseconds of the gateway''s own time per second and per worker, for requests that carry no records. -1 means no limit. Left out: 200.'
                          maximum: 1099511
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        idleFetchesPerSecond:
                          description: 'Fetches per second that wait at one broker and return no records. -1 means no limit. Left out: 1500.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightBytes:
                          description: 'The memory that one broker allocates for requests that it has not answered yet. -1 means no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        inFlightRecords:
                          description: 'Records in produce requests that one broker has not answered yet. -1 means no limit. Left out: 300000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        logSegments:
                          description: 'The log segments that records with old or future timestamps may have started on one broker within a week. -1 means no limit. Left out: 5000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        producerStates:
                          description: 'Pairs of a producer ID and a partition that one broker has been sent within a day. -1 means no limit. Left out: 250000.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        requestMemoryBytes:
                          description: 'The gateway''s memory for requests that it buffers until they are complete. -1 means no limit. Left out: 134217728.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        shareSessions:
                          description: 'Share sessions at one broker. -1 means no limit. Left out: 1500.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytes:
                          description: 'The brokers'' memory for committed offsets, consumer group members and transactional IDs. -1 means no limit. Left out: 67108864.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        stateBytesPerSecond:
                          description: 'Bytes per second that commits, rebalances and transactions add to Kafka''s internal topics. -1 means no limit. Left out: 2097152.'
                          maximum: 1099511627776
                          minimum: -1
                          not:
                            maximum: 0
                            minimum: 0
                          nullable: true
                          type: integer
                        waitingRequestBytes:
                          description: 'The gateway''s memory for the bytes that it has already read of requests that are waiting. -1 means no limit. Left out: 67108864.'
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
              description: The result of the control planes' validation of the resource.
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
                  description: The name, credentials and kept IDs that this resource owns. No other resource can take them.
                  items:
                    type: string
                  type: array
                lastAccepted:
                  description: The last valid spec. It is served while the current spec has an error.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lastAcceptedGeneration:
                  description: The generation of lastAccepted.
                  type: integer
                observedGeneration:
                  description: The generation that this status is about.
                  type: integer
                warnings:
                  description: Settings that are valid but probably not intended.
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
