"""Times datanodes, and places HDFS blocks in proportion to their speeds."""
