# shellcheck shell=bash
# conda_env NAME PACKAGE...: prints the prefix of an environment that holds those conda-forge packages.
# It is made on first use and kept outside the checkout, under a name that changes with the list.
conda_env() {
  local name=$1 prefix
  shift
  prefix=${XDG_CACHE_HOME:-$HOME/.cache}/slurmwright/conda/$name-$(sha256sum <<<"$*" | cut -c1-8)
  if [[ ! -e $prefix/.complete ]]; then
    if ! command -v micromamba >/dev/null; then
      echo "$0 needs micromamba on PATH, to install $* from conda-forge." >&2
      return 1
    fi
    echo "Installing $* into $prefix" >&2
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2 || return
    touch "$prefix/.complete"
  fi
  echo "$prefix"
}
