"""The vector-symbolic runtime: substrates, algebra and memory. It never imports the compiler."""
