module tributary.dev/tributary

go 1.24
