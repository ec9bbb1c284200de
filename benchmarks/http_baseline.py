"""The service that one would write first, and a route that does nothing: what the HTTP figures stand beside.

Both are plain FastAPI routes, under the same uvicorn, event loop and HTTP parser as the service.
"""

import argparse
import json
import math

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel
from redis.asyncio import BlockingConnectionPool, Redis


class Observation(BaseModel):
    value: float


def create_app(redis_url: str) -> FastAPI:
    app = FastAPI()
    redis = Redis(connection_pool=BlockingConnectionPool.from_url(redis_url, max_connections=128))

    @app.get("/readyz")
    async def empty() -> None:
        pass

    @app.post("/v1/streams/{name}/observations")
    async def lock_get_update_set(name: str, observation: Observation, pause: float) -> dict[str, float]:
        async with redis.lock(f"baseline:{name}:lock", timeout=10, sleep=pause):
            state = json.loads(await redis.get(f"baseline:{name}") or '{"n": 0, "p": 0.5}')
            p, x = state["p"], observation.value
            faulty, good = p * math.exp(-((x - 3) ** 2) / 2), (1 - p) * math.exp(-(x**2) / 2)
            state = {"n": state["n"] + 1, "p": p + (faulty / (faulty + good) - p) / (state["n"] + 3)}
            await redis.set(f"baseline:{name}", json.dumps(state))
        return state

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--port", type=int)
    parser.add_argument("--redis-url")
    arguments = parser.parse_args()
    app = create_app(arguments.redis_url)
    uvicorn.run(app, port=arguments.port, access_log=False, proxy_headers=False, server_header=False)
