module example.com/shards
