# From the repository's root:
#   docker build -f deploy/postgresql/Dockerfile .
# The base image has flock and nss_wrapper, which the entry point needs.
FROM postgres:18
COPY deploy/postgresql/*.conf /etc/postgresql/
COPY deploy/postgresql/entrypoint /entrypoint
ENV HOME=/tmp LANG=C.UTF-8 PGDATA=/var/lib/postgresql/data PGHOST=/tmp PGUSER=fission PGDATABASE=fission
USER 10001:10001
EXPOSE 5432
ENTRYPOINT ["/entrypoint"]
