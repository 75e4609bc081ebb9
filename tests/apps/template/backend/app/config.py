from typing import Literal

from pydantic import EmailStr, HttpUrl, PostgresDsn, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_file="../.env", extra="ignore")

    API_PREFIX: str = "/api/v1"
    PROJECT_NAME: str
    ENVIRONMENT: Literal["local", "staging", "production"] = "local"
    FRONTEND_URL: HttpUrl
    SECRET_KEY: str
    TOKEN_MINUTES: int
    FIRST_SUPERUSER: EmailStr
    FIRST_SUPERUSER_PASSWORD: str
    POSTGRES_SERVER: str
    POSTGRES_PORT: int = 5432
    POSTGRES_USER: str
    POSTGRES_PASSWORD: str
    POSTGRES_DB: str

    @property
    def database_url(self) -> PostgresDsn:
        return PostgresDsn.build(
            scheme="postgresql+psycopg",
            host=self.POSTGRES_SERVER,
            port=self.POSTGRES_PORT,
            username=self.POSTGRES_USER,
            password=self.POSTGRES_PASSWORD,
            path=self.POSTGRES_DB,
        )

    @model_validator(mode="after")
    def refuse_placeholders(self) -> Settings:
        for secret in (self.SECRET_KEY, self.FIRST_SUPERUSER_PASSWORD):
            if secret == "changethis" and self.ENVIRONMENT != "local":
                raise ValueError("Replace the placeholder secrets before deploying.")
        return self


settings = Settings()
