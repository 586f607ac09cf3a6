"""Made-up secrets, built at run time so that no scanner finds one in the repository."""

import random
import string

ALNUM = string.ascii_letters + string.digits


def noise(length, alphabet=ALNUM, seed=0):
    return "".join(random.Random(f"{length}{alphabet}{seed}").choices(alphabet, k=length))


def tokens(seed=0):
    def body(length, alphabet=ALNUM):
        return noise(length, alphabet, seed)

    return {
        "aws": "AKIA" + body(16, string.ascii_uppercase + "234567"),
        "github": "ghp_" + body(36),
        "github_fine_grained": f"github_pat_{body(22)}_{body(59)}",
        "gitlab": "glpat-" + body(20),
        "slack": f"xoxb-{body(12, string.digits)}-{body(13, string.digits)}-{body(24)}",
        "stripe": "sk_live_" + body(24),
        "openai": "sk-proj-" + body(156, ALNUM + "_-"),
        "anthropic": f"sk-ant-api03-{body(93, ALNUM + '_-')}AA",
        "npm": "npm_" + body(36),
    }


def key_body(width=64, lines=20, seed=0):
    return [noise(width, ALNUM + "+/", (seed, line)) for line in range(lines)] + [noise(10, seed=seed) + "=="]


def armoured(body, label="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {label}-----", *body, f"-----END {label}-----", ""])
