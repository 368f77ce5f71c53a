package main

import "faultline/nemesis"

// killStutterer is data, as in a plan's file.
var killStutterer = nemesis.Scenario{
	Name:  "kill-stutterer",
	Needs: []nemesis.Fault{stutter{}, nemesis.Kill{}},
	Steps: nemesis.MustParse(`
steps:
  - {stutter: leader, as: slow, for: 0.5..2 elections}
  - kill: slow
  - await: failover
`),
}

// chaseLeader decides as it goes. It pauses each new leader, until none follows.
var chaseLeader = nemesis.Scenario{
	Name:  "chase-leader",
	Needs: []nemesis.Fault{nemesis.Pause{}},
	Play: func(s *nemesis.Scene) {
		leader := s.LineUp()[0]
		for i := 0; i < 3 && leader != ""; i++ {
			resume := nemesis.Pause{}.Strike(s, []string{leader})
			leader = s.AwaitFailover(leader)
			resume()
			s.Do(nemesis.Step{Do: "await", Arg: "traffic"})
		}
	},
}
