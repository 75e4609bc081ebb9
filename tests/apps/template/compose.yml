services:
  db:
    image: postgres:17
    env_file: .env

  prestart:
    build: ./backend
    command: bash scripts/prestart.sh
    depends_on: [db]
    env_file: .env
    environment: &database
      POSTGRES_SERVER: db

  backend:
    build: ./backend
    depends_on:
      prestart:
        condition: service_completed_successfully
    env_file: .env
    environment:
      <<: *database
      SECRET_KEY: ${SECRET_KEY?Set it in .env}
    ports: ["8000:8000"]
