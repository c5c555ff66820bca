image: registry.example/shop:1.0
cpu: 100m
