"""Parameters that several of the English apps take."""

from typing import Annotated

from fastapi import Query

from toolglot.sandbox.api import Date, Text

NAMESAKES = ". A country may follow a comma"

Country = Annotated[Text, Query(description="Country name or ISO code")]
Origin = Annotated[Text, Query(description=f"Name of the first city{NAMESAKES}")]
Destination = Annotated[Text, Query(description=f"Name of the second city{NAMESAKES}")]
Latitude = Annotated[float, Query(ge=-90, le=90, description="Degrees north, -90 to 90")]
Longitude = Annotated[float, Query(ge=-180, le=180, description="Degrees east, -180 to 180")]
Day = Annotated[Date, Query(description="Date as YYYY-MM-DD")]
Start = Annotated[Date, Query(description="First date as YYYY-MM-DD")]
End = Annotated[Date, Query(description="Last date as YYYY-MM-DD")]
