"""Prints the token that AWS's Python signer makes for a region, at a time written as in X-Amz-Date."""

import datetime
import sys
from unittest import mock

from aws_msk_iam_sasl_signer import MSKAuthTokenProvider  # type: ignore[import-untyped]


def main(region: str, date: str) -> None:
    now = datetime.datetime.strptime(date, "%Y%m%dT%H%M%S%z")
    with mock.patch("botocore.auth.get_current_datetime", return_value=now):
        token, _ = MSKAuthTokenProvider.generate_auth_token(region)
    print(token)


if __name__ == "__main__":
    main(*sys.argv[1:])
