"""The driver for MySQL, MariaDB and OceanBase."""
