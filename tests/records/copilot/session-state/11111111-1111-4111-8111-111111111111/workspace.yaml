id: 11111111-1111-4111-8111-111111111111
cwd: /tmp/scratch-copilot/home/app
git_root: /tmp/scratch-copilot/home/app
branch: main
client_name: github/cli
name: 'a: "b" #c x'
user_named: true
summary_count: 0
fork_count: 0
created_at: 2027-01-02T09:17:26.281Z
updated_at: 2027-01-02T09:25:45.434Z
