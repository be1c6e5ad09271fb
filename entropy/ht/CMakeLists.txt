gpuj2k_sources()
