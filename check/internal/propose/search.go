package propose

import (
	"context"

	"faultline/check/internal/trusted"
	"faultline/models"
)

func bySearch(context.Context, trusted.Problem, []models.Op, int) Proposal { return Proposal{} }
