nodes: { main: { connectors: [mqtt, kafka] } }
