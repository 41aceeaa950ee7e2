# docs/reference/install.md says how to run it.
ARG NODE=24

FROM node:${NODE}-bookworm-slim AS build
WORKDIR /opt/throughline
COPY package.json package-lock.json .npmrc ./
COPY scripts/prepare.mjs scripts/
COPY tsconfig.json tsdown.config.ts ./
COPY src src
COPY web web
# `npm ci` also builds.
RUN npm ci --no-audit --no-fund && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:${NODE}-bookworm-slim
# What agents most often run. Build on this image to add the tools of your own projects.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client procps ripgrep \
  && rm -rf /var/lib/apt/lists/*
# A version of Codex to add, or none.
ARG CODEX=
RUN if [ -n "$CODEX" ]; then npm install --global "@openai/codex@$CODEX" && npm cache clean --force; fi

COPY --from=build /opt/throughline/package.json /opt/throughline/
COPY --from=build /opt/throughline/node_modules /opt/throughline/node_modules
COPY --from=build /opt/throughline/dist /opt/throughline/dist
RUN ln -s /opt/throughline/dist/lib/cli.js /usr/local/bin/throughline \
  && install -d -o node -g node -m 700 /data /projects

USER node
WORKDIR /projects
ENV THROUGHLINE_DATA=/data
VOLUME /data
EXPOSE 4747
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:4747/healthz"]
CMD ["throughline", "serve", "--host", "0.0.0.0"]
