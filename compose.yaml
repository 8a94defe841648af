# The HTTP service with PostgreSQL. docs/deployment.md has the steps.
services:
  voxkernel:
    build: .
    environment:
      VOXKERNEL_API_KEY: ${VOXKERNEL_API_KEY:?make one with openssl rand -hex 32}
      VOXKERNEL_VERIFY_KEY: ${VOXKERNEL_VERIFY_KEY:-}
      VOXKERNEL_STORE: postgresql://voxkernel@postgres/voxkernel
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
    ports:
      - 127.0.0.1:8000:8000 # plain HTTP, so only for a TLS proxy on this machine
    volumes:
      - data:/data
    read_only: true
    tmpfs:
      - /tmp # large uploads lie here while they are scored
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 40s # the requests in progress get 30
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:18
    user: postgres
    environment:
      POSTGRES_USER: voxkernel
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # By TCP: while it sets itself up, it answers only on its socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, voxkernel]
      interval: 5s
      retries: 24
    restart: unless-stopped

volumes:
  data:
  postgres:
